// softmax and log_softmax, forward and backward, each in one kernel.
#include <limits>

#include <shunt/backends/cuda/kernels/team.cuh>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

template <class T, bool kLog>
struct Forward {
  using W = Wide<T>;

  __device__ void operator()(const Team& team, const Share& share) const {
    constexpr W kNothing = -std::numeric_limits<W>::infinity();
    const Reread<T> x(share, input, kNothing);
    // The sum is kept relative to the greatest so far, so that a long line is read twice and not three times.
    W own_greatest = std::numeric_limits<W>::lowest();
    W own_total = 0;
    share.for_each_batch([&](int64_t first) {
      const Batch<W> batch = x[first];
      const W before = own_greatest;
#pragma unroll
      for (int k = 0; k < kBatch; ++k) own_greatest = ::fmax(own_greatest, batch[k]);
      own_total = (own_total * ::exp(before - own_greatest)) +
                  sum_of_batch([&](int k) { return ::exp(batch[k] - own_greatest); });
    });
    const W greatest = team.reduce(own_greatest, [](W a, W b) { return ::fmax(a, b); });
    const W total = team.sum(own_total * ::exp(own_greatest - greatest));
    const W scale = kLog ? ::log(total) : 1 / total;
    share.for_each_batch([&](int64_t first) {
      const Batch<W> batch = x[first];
      share.store(output, first,
                  [&](int k) { return kLog ? batch[k] - greatest - scale : ::exp(batch[k] - greatest) * scale; });
    });
  }

  const T* input;
  T* output;
};

template <class T, bool kLog>
struct Backward {
  using W = Wide<T>;

  __device__ void operator()(const Team& team, const Share& share) const {
    const Reread<T> grads(share, grad_output);
    const Reread<T> outputs(share, output);
    W total = 0;
    share.for_each_batch([&](int64_t first) {
      const Batch<W> g = grads[first];
      const Batch<W> y = kLog ? g : outputs[first];
      total += sum_of_batch([&](int k) { return kLog ? g[k] : g[k] * y[k]; });
    });
    total = team.sum(total);
    share.for_each_batch([&](int64_t first) {
      const Batch<W> g = grads[first];
      const Batch<W> y = outputs[first];
      share.store(result, first, [&](int k) { return kLog ? g[k] - (::exp(y[k]) * total) : y[k] * (g[k] - total); });
    });
  }

  const T* grad_output;
  const T* output;
  T* result;
};

template <bool kLog>
void forward(const Tensor& self, int64_t dim, const Tensor& result) {
  Launcher launcher(result.device());
  visit_floating(result.dtype(), [&]<class T>() {
    for_each_line(launcher, {self.sizes(), dim}, Forward<T, kLog>{launcher.read<T>(self), launcher.write<T>(result)});
  });
}

template <bool kLog>
void backward(const Tensor& grad_output, const Tensor& output, int64_t dim, const Tensor& result) {
  Launcher launcher(result.device());
  visit_floating(output.dtype(), [&]<class T>() {
    for_each_line(
        launcher, {output.sizes(), dim},
        Backward<T, kLog>{launcher.read<T>(grad_output), launcher.read<T>(output), launcher.write<T>(result)});
  });
  launcher.finish();
}

}  // namespace

void softmax(const Tensor& self, int64_t dim, bool /*half_to_float*/, const Tensor& result) {
  forward<false>(self, dim, result);
}

void log_softmax(const Tensor& self, int64_t dim, bool /*half_to_float*/, const Tensor& result) {
  forward<true>(self, dim, result);
}

void softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType /*input_dtype*/,
                      const Tensor& result) {
  backward<false>(grad_output, output, dim, result);
}

void log_softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType /*input_dtype*/,
                          const Tensor& result) {
  backward<true>(grad_output, output, dim, result);
}

}  // namespace shunt::cuda
