// What the backend holds for each device, and for each stream on it.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include <shunt/backends/cuda/runtime/caching_allocator.h>
#include <shunt/backends/cuda/runtime/faults.h>
#include <shunt/backends/cuda/runtime/status.h>
#include <shunt/dispatcher/backend.h>

namespace shunt::cuda {

class Queue;
class Recording;

// Makes a device the thread's current one in CUDA, for a scope. Destructors use it, so it does not throw.
class DeviceGuard {
 public:
  explicit DeviceGuard(int index) noexcept;
  ~DeviceGuard();
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  int index_;
  int previous_;
};

// Made at a device's first use, and never destroyed: static tensors may outlive everything else.
class Gpu {
 public:
  // Refuses a device that is not there, or is of another backend.
  static Gpu& of(Device device);
  static Gpu& of(int index);

  // The calling thread's.
  Queue& current_queue();
  // Gives the one before. Null stands for the default stream.
  Queue* exchange_current_queue(Queue* queue) const;

  int architecture() const { return (10 * properties.major) + properties.minor; }

  void* allocate(std::size_t bytes);
  // Waits for every stream.
  void synchronize();
  // To be called after each wait.
  void throw_faults();

  const Device device;
  const cudaDeviceProp properties;
  cudaMemPool_t const pool;
  CachingAllocator allocator;
  Faults faults;
  // Until there is a second stream, no use of memory needs noting.
  std::atomic<bool> has_other_streams = false;

 private:
  explicit Gpu(int index);

  std::shared_ptr<Queue> default_queue_;
};

// A stream with its memory. It lives as long as any block that was allocated or used on it.
class Queue final : public Arena {
 public:
  enum class Kind : std::uint8_t { Default, Own, Recorded };

  Queue(Gpu& owner, Kind kind);
  ~Queue() override;

  std::shared_ptr<Queue> shared() { return std::static_pointer_cast<Queue>(shared_from_this()); }
  void wait_for(Arena& other) noexcept override;
  void synchronize();
  // Refuses, by this name, what a graph cannot hold.
  void check_not_recording(std::string_view action) const;

  Gpu& gpu;
  cudaStream_t handle = cudaStreamLegacy;
  Recording* recording = nullptr;  // While its work goes into a graph.

 private:
  void* take(std::size_t bytes) override;
  void give_back(void* block) noexcept override;
  void settle() override;

  Kind kind_;
};

}  // namespace shunt::cuda
