// What the dispatcher knows of a backend, and the devices on which tensors live.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <shunt/dispatcher/keys.h>

namespace shunt {

class Allocator {
 public:
  virtual ~Allocator() = default;
  // It is not asked for 0 bytes. Null says that there is no memory.
  virtual void* allocate(std::size_t bytes, int device_index) = 0;
  virtual void free(void* data, std::size_t bytes, int device_index) noexcept = 0;
};

struct BackendInfo {
  std::string name;                                   // As in dispatch keys: "CPU", "Meta".
  std::shared_ptr<Allocator> allocator;               // None where tensors have no memory. The CPU uses the block pool.
  bool functional = false;                            // Its values have no strides, views or mutation.
  std::function<void(int device_index)> synchronize;  // None where a call's work is done when it returns.
};

// Adds a row to every operator's table. It stays until the plug-in that registered it is unloaded, or else for good.
Backend register_backend(BackendInfo info);
// All of them or, if one is in use and `force` is not set, none. Under the same name one gets its old number again.
void withdraw_backends(std::span<const Backend> withdrawn, bool force);

// Keeps a backend from being withdrawn, and refuses one that has been.
class BackendUse {
 public:
  explicit BackendUse(Backend backend);
  ~BackendUse();
  BackendUse(const BackendUse&) = delete;
  BackendUse& operator=(const BackendUse&) = delete;

  const BackendInfo* operator->() const;

  struct Entry;

 private:
  Entry* entry_;
};

bool is_functional(Backend backend);
std::vector<Backend> backends(bool withdrawn_too = false);
// Ignores case.
Backend find_backend(std::string_view name);
std::string to_string(Backend backend);

class Device {
 public:
  constexpr Device(Backend backend = Backend::CPU, int index = 0)
      : backend_(backend), index_(static_cast<std::uint8_t>(index)) {}
  // "cpu", "meta", "cuda:1". Naming a backend that is not there loads the plug-in libshunt_NAME.so.
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}

  constexpr Backend backend() const { return backend_; }
  constexpr int index() const { return index_; }
  constexpr bool is_cpu() const { return backend_ == Backend::CPU; }
  constexpr bool is_meta() const { return backend_ == Backend::Meta; }
  constexpr bool operator==(const Device&) const = default;

  // The keys of a tensor that a user holds on this device.
  KeySet keys() const;

 private:
  Backend backend_;
  std::uint8_t index_;
};

inline constexpr Device kCPU{Backend::CPU};
inline constexpr Device kMeta{Backend::Meta};

std::string to_string(Device device);

// Waits for the work that calls have queued on a device, and throws what went wrong in it.
void synchronize(Device device);

// Gives what `action` gives once its work is done. However it ends, none of its errors is left for a later wait.
template <class Action>
auto synchronized(Device device, const Action& action) try {
  auto result = action();
  synchronize(device);
  return result;
} catch (...) {
  synchronize(device);
  throw;
}

}  // namespace shunt
