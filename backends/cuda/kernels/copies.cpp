// Copies within a device and across the bus, and what is made of them.
#include <shunt/backends/cuda/cuda.h>
#include <shunt/backends/cuda/kernels/copies.h>
#include <shunt/backends/cuda/pointwise/pointwise.h>
#include <shunt/backends/cuda/runtime/recording.h>
#include <shunt/backends/cuda/runtime/work.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/creation.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

using std::optional;

void copy_on_host(const Tensor& to, const Tensor& from) {
  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  to.copy_(from);
}

// Then the bytes can cross the bus as they are.
bool lie_alike(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.sizes() != b.sizes()) return false;
  return (a.is_contiguous() && b.is_contiguous()) || (a.strides() == b.strides() && a.geometry().is_dense());
}

// CUDA has read ordinary host memory when this returns; pinned memory it reads later.
void upload(const Tensor& to, const Tensor& from, bool non_blocking) {
  const Work work(to.device());
  // One number is cheaper to pass as a kernel's parameter.
  if (from.numel() == 1 && !is_pinned(from)) return fill_elements(to, Scalar::load(from.raw_data(), from.dtype()));
  if (work.queue.recording == nullptr && lie_alike(to, from)) {
    check(cudaMemcpyAsync(work.target(to), from.raw_data(), from.nbytes(), cudaMemcpyHostToDevice, work.stream()));
    if (!non_blocking && is_pinned(from)) work.queue.synchronize();
    return;
  }
  Tensor dense = from;
  if (!from.geometry().is_dense()) copy_on_host(dense = allocate(like(from), kCPU), from);
  const auto bring = [&] {
    Tensor brought = allocate({{dense.sizes(), dense.strides()}, dense.dtype()}, to.device());
    upload(brought, dense, non_blocking);
    return brought;
  };
  copy_elements(to, work.queue.recording != nullptr ? work.queue.recording->made_now(bring) : bring());
}

void download(const Tensor& to, const Tensor& from, bool non_blocking) {
  Work work(from.device());
  work.queue.check_not_recording("read from the device");
  if (lie_alike(to, from)) {
    check(cudaMemcpyAsync(to.raw_data(), work.source(from), to.nbytes(), cudaMemcpyDeviceToHost, work.stream()));
    if (!non_blocking || !is_pinned(to)) work.queue.synchronize();
  } else if (to.geometry().is_dense() && to.numel() == from.numel()) {
    const Tensor arranged = allocate({{to.sizes(), to.strides()}, to.dtype()}, from.device());
    copy_elements(arranged, from);
    download(to, arranged, non_blocking);
  } else {
    const Tensor host = allocate(like(from), kCPU);
    download(host, from, false);
    copy_on_host(to, host);
  }
}

}  // namespace

void copy_elements(const Tensor& to, const Tensor& from, bool non_blocking) {
  if (to.numel() == 0 || to.is_meta()) return;
  if (to.device() == from.device()) return run_pointwise(Formula::copy(), {from}, to);
  if (from.is_cpu()) return upload(to, from, non_blocking);
  if (to.is_cpu()) return download(to, from, non_blocking);
  if (to.device().backend() != from.device().backend())
    unsupported("cannot copy from {} straight to {}; go through the CPU", from.device(), to.device());
  const Tensor host = allocate(like(from), kCPU);
  download(host, from, false);
  upload(to, host, false);
}

void fill_elements(const Tensor& to, const Scalar& value) { run_pointwise(Formula::copy(), {value}, to); }

Tensor rearranged(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides, int64_t further) {
  return window_on(tensor, {{sizes, strides, tensor.storage_offset() + further}, tensor.dtype()});
}

Tensor expanded(const Tensor& tensor, IntArrayRef sizes) {
  Dims strides = Dims::filled(sizes.size(), 0);
  for (int64_t d = -1; d >= -tensor.dim(); --d) strides[sizes.size() + d] = tensor.size(d) > 1 ? tensor.stride(d) : 0;
  return rearranged(tensor, sizes, strides);
}

void copy(const Tensor& /*self*/, const Tensor& src, bool non_blocking, const Tensor& result) {
  copy_elements(result, src, non_blocking);
}

void clone(const Tensor& self, optional<MemoryFormat> /*memory_format*/, const Tensor& result) {
  copy_elements(result, self);
}

void to_copy(const Tensor& self, optional<ScalarType> /*dtype*/, optional<Layout> /*layout*/,
             optional<Device> /*device*/, optional<bool> /*pin_memory*/, bool non_blocking,
             optional<MemoryFormat> /*memory_format*/, const Tensor& result) {
  copy_elements(result, self, non_blocking);
}

void fill(const Tensor& /*self*/, const Scalar& value, const Tensor& result) { fill_elements(result, value); }

void fill(const Tensor& /*self*/, const Tensor& value, const Tensor& result) {
  // In another dtype, the bytes of the value could change while it is being read.
  copy_elements(result, value.is_alias_of(result) ? Work(result.device()).copy_of(value, value.dtype()) : value);
}

void flip(const Tensor& self, IntArrayRef dims, const Tensor& result) {
  copy_elements(result, window_on(self, reversed(self, dims)));
}

Scalar first_element(const Tensor& self) {
  if (self.numel() == 0) fail("a tensor of sizes {} has no element", self.sizes());
  const Tensor host = allocate({{}, self.dtype()}, kCPU);
  download(host, rearranged(self, {}, {}), false);
  return Scalar::load(host.raw_data(), host.dtype());
}

void empty(IntArrayRef /*size*/, optional<ScalarType> /*dtype*/, optional<Layout> /*layout*/,
           optional<Device> /*device*/, optional<bool> /*pin_memory*/, optional<MemoryFormat> /*memory_format*/,
           const Tensor& /*result*/) {}

void empty_strided(IntArrayRef /*size*/, IntArrayRef /*stride*/, optional<ScalarType> /*dtype*/,
                   optional<Layout> /*layout*/, optional<Device> /*device*/, optional<bool> /*pin_memory*/,
                   const Tensor& /*result*/) {}

void full(IntArrayRef /*size*/, const Scalar& fill_value, optional<ScalarType> /*dtype*/, optional<Layout> /*layout*/,
          optional<Device> /*device*/, optional<bool> /*pin_memory*/, const Tensor& result) {
  fill_elements(result, fill_value);
}

}  // namespace shunt::cuda
