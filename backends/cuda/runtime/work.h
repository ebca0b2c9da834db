// What a kernel's host code needs: the device's stream, and the addresses of tensors in the form that it wants.
#pragma once

#include <utility>

#include <shunt/backends/cuda/runtime/gpu.h>
#include <shunt/ops/core/tensor.h>

namespace shunt::cuda {

struct Grid {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
};

// The work of one call. Every address that a kernel gets comes from here, which is how memory stays safe across
// streams and inside graphs. Copies and scratch memory last as long as this does.
class Work {
 public:
  explicit Work(Device device) : gpu(Gpu::of(device)), queue(gpu.current_queue()), current_(device.index()) {}

  // Ask right before each launch: while a graph is recorded, this issues the pointwise operators that are held back.
  cudaStream_t stream() const;
  // The kernel begins with `await_turn`. `architecture`, such as 90, is the one that it was compiled for.
  void launch(const void* kernel, int architecture, const Grid& grid, void** parameters) const;
  Alarm alarm(const char* pattern) const { return gpu.faults.alarm(pattern); }
  // Throws now what an alarm would report later, unless a graph is being recorded.
  void wait_for_alarms() const;

  enum class Use : std::uint8_t { Read, Write };
  void note(Storage& storage, Use use) const;
  // The first element of a tensor on this device.
  const void* source(const Tensor& tensor) const {
    note(*tensor.storage(), Use::Read);
    return tensor.raw_data();
  }
  void* target(const Tensor& tensor) const {
    note(*tensor.storage(), Use::Write);
    return tensor.raw_data();
  }

  // The tensor itself if it is on this device, or a copy of a CPU tensor without dimensions.
  Tensor here(const Tensor& tensor);
  // The same, contiguous and of that dtype.
  Tensor packed(const Tensor& tensor, ScalarType dtype);
  // A contiguous copy on this device, from wherever the tensor is.
  Tensor copy_of(const Tensor& tensor, ScalarType dtype);
  // Uninitialized and contiguous.
  Tensor scratch(IntArrayRef sizes, ScalarType dtype);
  // A contiguous tensor of that dtype for a kernel to fill, which is the result or else reaches it in `finish`.
  Tensor staged(const Tensor& result, ScalarType dtype);
  void finish();

  Gpu& gpu;
  Queue& queue;

 private:
  DeviceGuard current_;
  pool::Vector<Tensor> temporaries_;
  pool::Vector<std::pair<Tensor, Tensor>> staged_;
};

}  // namespace shunt::cuda
