#include <shunt/backends/cuda/kernels/copies.h>
#include <shunt/backends/cuda/runtime/recording.h>
#include <shunt/backends/cuda/runtime/work.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::cuda {
namespace {

[[noreturn]] void fail_devices(Device expected, Device found) {
  fail("expected tensors on one device, but got {} and {}; move one with to()", expected, found);
}

}  // namespace

cudaStream_t Work::stream() const {
  if (queue.recording != nullptr) queue.recording->issue_chain();
  return queue.handle;
}

void Work::launch(const void* kernel, int architecture, const Grid& grid, void** parameters) const {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t how{grid.blocks, grid.threads, grid.shared_bytes,
                               stream(),    &early,       architecture >= 90 ? 1U : 0};
  check(cudaLaunchKernelExC(&how, kernel, parameters));
}

void Work::wait_for_alarms() const {
  if (queue.recording == nullptr) queue.synchronize();
}

void Work::note(Storage& storage, Use use) const {
  if (storage.device() != gpu.device) fail_devices(gpu.device, storage.device());
  if (queue.recording != nullptr) {
    queue.recording->note_use(storage, use == Use::Write);
  } else if (gpu.has_other_streams) {
    gpu.allocator.note_use(storage.data(), queue);
  }
}

Tensor Work::here(const Tensor& tensor) {
  if (tensor.device() == gpu.device) return tensor;
  if (!tensor.is_cpu() || tensor.dim() > 0) fail_devices(gpu.device, tensor.device());
  return copy_of(tensor, tensor.dtype());
}

Tensor Work::packed(const Tensor& tensor, ScalarType dtype) {
  const Tensor local = here(tensor);
  return local.is_contiguous() && local.dtype() == dtype ? local : copy_of(local, dtype);
}

Tensor Work::copy_of(const Tensor& tensor, ScalarType dtype) {
  Tensor copy = scratch(tensor.sizes(), dtype);
  copy_elements(copy, tensor);
  return copy;
}

Tensor Work::scratch(IntArrayRef sizes, ScalarType dtype) {
  return temporaries_.emplace_back(allocate({Geometry::contiguous(sizes), dtype}, gpu.device));
}

Tensor Work::staged(const Tensor& result, ScalarType dtype) {
  if (result.is_contiguous() && result.dtype() == dtype) return result;
  return staged_.emplace_back(result, scratch(result.sizes(), dtype)).second;
}

void Work::finish() {
  for (const auto& [result, aside] : std::exchange(staged_, {})) copy_elements(result, aside);
}

}  // namespace shunt::cuda
