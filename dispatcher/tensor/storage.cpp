#include <new>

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
  DeviceStorage(Device device, std::size_t bytes, Allocator* allocator)
      : Storage(device, allocator != nullptr && bytes > 0 ? allocator->allocate(bytes, device.index()) : nullptr,
                bytes),
        allocator_(allocator) {}
  ~DeviceStorage() override {
    if (data() != nullptr) allocator_->free(data(), nbytes(), device().index());
  }

 private:
  Allocator* allocator_;
};

}  // namespace

Ref<Storage> Storage::traced(Device device, std::size_t bytes) {
  Ref<Storage> storage = make_ref<DeviceStorage>(device, bytes, nullptr);
  storage->traced_ = true;
  return storage;
}

Ref<Storage> Storage::allocate(Device device, std::size_t bytes) {
  if (device.is_cpu()) [[likely]] {
    return Ref<Storage>::adopt(::new (pool::allocate(HostStorage::kHeader + bytes)) HostStorage(bytes));
  }
  return make_ref<DeviceStorage>(device, bytes, backend_info(device.backend()).allocator.get());
}

}  // namespace shunt
