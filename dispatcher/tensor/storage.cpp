#include <new>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/tensor/storage.h>

namespace shunt {
namespace {

// The data follows the header in one block.
class HostStorage final : public Storage {
 public:
  static constexpr std::size_t kHeader = pool::kAlignment;

  explicit HostStorage(std::size_t bytes) : Storage(kCPU, reinterpret_cast<std::byte*>(this) + kHeader, bytes) {}

 private:
  void destroy() const noexcept override {
    const std::size_t bytes = kHeader + nbytes();
    void* block = data() - kHeader;
    this->~HostStorage();
    pool::release(block, bytes);
  }
};
static_assert(sizeof(HostStorage) <= HostStorage::kHeader);

class DeviceStorage final : public Storage {
 public:
  DeviceStorage(Device device, std::size_t bytes) : Storage(device, nullptr, bytes), backend_(device.backend()) {
    if (backend_->allocator == nullptr || bytes == 0) return;
    data_ = static_cast<std::byte*>(backend_->allocator->allocate(bytes, device.index()));
    if (data_ == nullptr) fail("{} has no memory for {} bytes", device, bytes);
  }
  ~DeviceStorage() override {
    if (data_ != nullptr) backend_->allocator->free(data_, nbytes(), device().index());
  }

 private:
  BackendUse backend_;
};

class TracedStorage final : public Storage {
 public:
  TracedStorage(Device device, std::size_t bytes) : Storage(device, nullptr, bytes) {}
};

}  // namespace

Ref<Storage> Storage::traced(Device device, std::size_t bytes) {
  Ref<Storage> storage = make_ref<TracedStorage>(device, bytes);
  storage->traced_ = true;
  return storage;
}

Ref<Storage> Storage::allocate(Device device, std::size_t bytes) {
  if (device.is_cpu()) [[likely]] {
    return Ref<Storage>::adopt(::new (pool::allocate(HostStorage::kHeader + bytes)) HostStorage(bytes));
  }
  return make_ref<DeviceStorage>(device, bytes);
}

}  // namespace shunt
