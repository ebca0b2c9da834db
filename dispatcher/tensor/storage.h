// A run of bytes on a device, shared by every tensor that is a window on it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <shunt/dispatcher/backend.h>
#include <shunt/dispatcher/base/ref.h>

namespace shunt {

class Storage;

// The contents of a storage while they are held somewhere else than in its memory.
class DeferredContents : public RefCounted {
 public:
  // The user is about to look at the memory.
  virtual void materialize(Storage& storage) = 0;
};

class Storage : public RefCounted {
 public:
  // Uninitialized.
  static Ref<Storage> allocate(Device device, std::size_t bytes);
  // For tracing: it has a size and a device, and no memory.
  static Ref<Storage> traced(Device device, std::size_t bytes);

  bool is_traced() const { return traced_; }
  // Null on a backend without memory.
  std::byte* data() const { return data_; }
  std::size_t nbytes() const { return bytes_; }
  Device device() const { return device_; }

  // Counts writes, through whichever tensor, so that autograd can tell when a saved value has changed.
  std::uint32_t version() const { return version_.load(std::memory_order_relaxed); }
  void bump_version() { version_.store(version() + 1, std::memory_order_relaxed); }

  Ref<DeferredContents> deferred;

 protected:
  Storage(Device device, void* data, std::size_t bytes)
      : data_(static_cast<std::byte*>(data)), bytes_(bytes), device_(device) {}

  std::byte* data_;

 private:
  std::size_t bytes_;
  std::atomic<std::uint32_t> version_{0};
  Device device_;
  bool traced_ = false;
};

}  // namespace shunt
