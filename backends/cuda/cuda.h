// What an application needs of the CUDA backend beyond `Device("cuda")`: streams, events, graphs, pinned memory and
// settings. A program that includes this links libshunt_cuda.so, and needs none of CUDA's headers.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <shunt/ops/core/tensor.h>

struct CUevent_st;
struct CUstream_st;

namespace shunt::cuda {

class Event;
class Queue;
class Recording;

// 0 without a driver or a GPU.
int device_count();

// Lets float32 products and convolutions round their inputs to 10 binary digits, on every thread. It is off at first.
void allow_tf32(bool allowed);

// A line of work on one device, which runs in order. Memory is safe across streams with no further call;
// making one stream's work wait for another's is up to the caller.
class Stream {
 public:
  // A new one, which does not wait for the default stream.
  explicit Stream(Device device);
  // Where this thread's calls go: CUDA's default stream, unless a StreamGuard names another.
  static Stream current(Device device);

  Device device() const;
  CUstream_st* handle() const;
  // Later work waits until the event has happened.
  void wait(const Event& event) const;
  // Waits for the work, and throws what went wrong in it.
  void synchronize() const;

 private:
  friend class Event;
  friend class StreamGuard;
  explicit Stream(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

  std::shared_ptr<Queue> queue_;
};

// Sends this thread's calls on the stream's device to it, backward passes included, for a scope.
class StreamGuard {
 public:
  explicit StreamGuard(const Stream& stream);
  ~StreamGuard();
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;

 private:
  std::shared_ptr<Queue> queue_;
  Queue* previous_;
};

// The moment at which a stream finishes the work that it has now.
class Event {
 public:
  explicit Event(const Stream& stream);

  bool has_happened() const;
  void synchronize() const;
  // Waits for both.
  double seconds_since(const Event& earlier) const;

 private:
  friend class Stream;
  Device device_;
  std::shared_ptr<CUevent_st> handle_;
};

// The device work of a function, recorded once and replayed with one launch, with chains of pointwise operators fused.
// A replay reads and writes the very tensors that the function did, which the graph keeps alive, and draws fresh
// random numbers. Whatever the function read on the host stays as it was then.
class Graph {
 public:
  // Calls the function, whose work on the device is recorded and not run. It cannot read from the device.
  Graph(Device device, const std::function<void()>& function);
  Graph(Graph&&) noexcept;
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  // On the current stream.
  void replay() const;
  // How many kernels and copies a replay runs.
  std::size_t size() const;

 private:
  std::unique_ptr<Recording> recording_;
};

// A copy in page-locked host memory, which copies to and from a device at the speed of the bus. With `non_blocking`
// such a copy returns at once, and the caller must leave the host tensor alone until the stream has got past it.
Tensor pinned(const Tensor& tensor);
bool is_pinned(const Tensor& tensor);

struct MemoryUse {
  std::size_t in_tensors;
  std::size_t reserved;  // With what is kept for reuse.
};
MemoryUse memory_use(Device device);
// Waits for the device, and gives the memory that is kept for reuse back to the driver.
void empty_cache(Device device);

}  // namespace shunt::cuda
