// A sparse linear map along one dimension, with a thread for each result.
#include <shunt/backends/cuda/kernels/launcher.cuh>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/taps.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

template <class T>
void resample_as(Launcher& launcher, const Tensor& self, int64_t dim, const Taps<Wide<T>>& host, const Tensor& result) {
  // Both tables cross the bus in one copy.
  const int64_t words = sizeof(Tap<Wide<T>>) / sizeof(int64_t);
  const Tensor table =
      allocate({Geometry::contiguous(std::ssize(host.starts) + (words * std::ssize(host.all))), kLong}, kCPU);
  std::ranges::copy(host.all,
                    reinterpret_cast<Tap<Wide<T>>*>(std::ranges::copy(host.starts, table.raw_data<int64_t>()).out));
  const int64_t* starts = launcher.read<int64_t>(launcher.copy_of(table, kLong));
  const auto* taps = reinterpret_cast<const Tap<Wide<T>>*>(starts + host.starts.size());
  const T* input = launcher.read<T>(self);
  T* output = launcher.write<T>(result);
  const Lines lines(result.sizes(), dim);
  const int64_t plane_size = self.size(dim) * lines.stride;
  launcher.for_each(result.numel(), [=] __device__(int64_t i) {
    const int64_t outer = i / lines.stride;
    const int64_t plane = outer / lines.length;
    const int64_t target = outer - (plane * lines.length);
    const T* from = input + (plane * plane_size) + (i - (outer * lines.stride));
    Wide<T> sum = 0;
    for (int64_t tap = starts[target]; tap < starts[target + 1]; ++tap)
      sum += taps[tap].weight * widen(from[taps[tap].offset]);
    output[i] = convert<T>(sum);
  });
}

}  // namespace

void resample(const Tensor& self, int64_t dim, int64_t size, IntArrayRef targets, IntArrayRef sources,
              ArrayRef<double> weights, const Tensor& result) {
  Launcher launcher(result.device());
  visit_floating(self.dtype(), [&]<class T>() {
    resample_as<T>(launcher, self, dim, {size, Lines(result.sizes(), dim).stride, targets, sources, weights}, result);
  });
}

}  // namespace shunt::cuda
