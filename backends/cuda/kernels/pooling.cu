// Max pools, with a thread for each result.
#include <shunt/backends/cuda/kernels/launcher.cuh>
#include <shunt/ops/shapes/windows.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

// One of three dimensions. A pool over fewer has leading ones of size 1.
struct Pooled {
  Window window{1, 1, 0};
  int64_t input = 1;
  int64_t output = 1;
};

template <class T>
struct MaxPool {
  __device__ void operator()(int64_t i) const {
    std::array<int64_t, 3> first{};
    std::array<int64_t, 3> end{1, 1, 1};
    int64_t plane = i;
#pragma unroll
    for (int d = 2; d >= 0; --d) {
      if (dims[d].input == 1 && dims[d].output == 1) continue;
      const int64_t outer = plane / dims[d].output;
      first[d] = dims[d].window.first_inside(plane - (outer * dims[d].output));
      end[d] = dims[d].window.end_inside(plane - (outer * dims[d].output), dims[d].input);
      plane = outer;
    }
    const T* elements = input + (plane * dims[0].input * dims[1].input * dims[2].input);
    int64_t found = -1;
    Wide<T> best = 0;
    for (int64_t z = first[0]; z < end[0]; z += dims[0].window.dilation) {
      for (int64_t y = first[1]; y < end[1]; y += dims[1].window.dilation) {
        const int64_t row = ((z * dims[1].input) + y) * dims[2].input;
        for (int64_t place = row + first[2]; place < row + end[2]; place += dims[2].window.dilation) {
          const Wide<T> x = widen(elements[place]);
          if (found >= 0 && !(x > best) && x == x) continue;
          best = x;
          found = place;
        }
      }
    }
    values[i] = convert<T>(best);
    indices[i] = found;
  }

  std::array<Pooled, 3> dims;
  const T* input;
  T* values;
  int64_t* indices;
};

}  // namespace

void max_pool(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
              IntArrayRef dilation, bool /*ceil_mode*/, const Tensor& result, const Tensor& result1) {
  Launcher launcher(result.device());
  std::array<Pooled, 3> dims;
  for (int64_t i = 0, d = -std::ssize(kernel_size); d < 0; ++i, ++d)
    dims[3 + d] = {{kernel_size[i], stride[i], padding[i], dilation[i]}, self.size(d), result.size(d)};
  visit_among<float, B16, F16, double, int64_t>(self.is_floating_point() ? self.dtype() : kLong, [&]<class T>() {
    launcher.for_each(result.numel(), MaxPool<T>{dims, launcher.read<T>(self), launcher.write<T>(result),
                                                 launcher.write<int64_t>(result1)});
  });
  launcher.finish();
}

}  // namespace shunt::cuda
