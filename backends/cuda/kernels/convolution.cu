// Convolutions. What cuDNN does not take goes to a plain kernel, with a thread for each result.
#include <shunt/backends/cuda/kernels/convolution.h>
#include <shunt/backends/cuda/kernels/launcher.cuh>
#include <shunt/backends/cuda/pointwise/pointwise.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

using Unknown = ConvolutionProblem::Unknown;

// How the places of one plane of the input, of the weight and of the output belong together.
struct Planes {
  static constexpr int kMostRank = 8;
  struct Dimension {
    int64_t input;
    int64_t taps;
    int64_t output;
    int64_t stride;
    int64_t padding;
    int64_t dilation;
  };

  explicit Planes(const ConvolutionProblem& problem) : rank(static_cast<int>(problem.input.dim()) - 2) {
    if (rank > kMostRank) unsupported("on cuda, a convolution has at most {} dimensions", int{kMostRank});
    const auto& [stride, padding, dilation, groups] = problem.convolution;
    for (int d = 0; d < rank; ++d) {
      dims[d] = {problem.input.size(d + 2),
                 problem.weight.size(d + 2),
                 problem.output.size(d + 2),
                 stride[d],
                 padding[d],
                 dilation[d]};
      inputs *= dims[d].input;
      taps *= dims[d].taps;
      outputs *= dims[d].output;
    }
  }

  // The place in the input that a tap of an output reads, or the reverse. Negative if there is none.
  __device__ int64_t partner(int64_t place, int64_t tap, bool of_output) const {
    int64_t found = 0;
    int64_t step = 1;
    for (int d = rank - 1; d >= 0; --d) {
      const Dimension& dim = dims[d];
      const int64_t own_size = of_output ? dim.output : dim.input;
      const int64_t size = of_output ? dim.input : dim.output;
      const int64_t shift = (tap % dim.taps * dim.dilation) - dim.padding;
      const int64_t own = place % own_size;
      const int64_t other = of_output ? (own * dim.stride) + shift : (own - shift) / dim.stride;
      if (other < 0 || other >= size || (!of_output && (own - shift) % dim.stride != 0)) return -1;
      found += other * std::exchange(step, step * size);
      place /= own_size;
      tap /= dim.taps;
    }
    return found;
  }

  int rank;
  std::array<Dimension, kMostRank> dims{};
  int64_t inputs = 1;
  int64_t taps = 1;
  int64_t outputs = 1;
};

template <class T>
struct PlainConvolution {
  // Integers wrap.
  using Sum = std::conditional_t<Real<T>, T, std::uint64_t>;

  __device__ int64_t input_at(int64_t sample, int64_t filter, int64_t channel, int64_t place) const {
    return (((((sample * groups) + (filter / filters)) * channels) + channel) * planes.inputs) + place;
  }
  __device__ int64_t weight_at(int64_t filter, int64_t channel, int64_t tap) const {
    return (((filter * channels) + channel) * planes.taps) + tap;
  }
  __device__ int64_t output_at(int64_t sample, int64_t filter, int64_t place) const {
    return (((sample * groups * filters) + filter) * planes.outputs) + place;
  }

  __device__ Sum of_output(int64_t i) const {
    const int64_t filter = i / planes.outputs % (groups * filters);
    const int64_t sample = i / planes.outputs / (groups * filters);
    Sum sum = 0;
    for (int64_t tap = 0; tap < planes.taps; ++tap) {
      const int64_t place = planes.partner(i % planes.outputs, tap, true);
      for (int64_t c = 0; place >= 0 && c < channels; ++c)
        sum += static_cast<Sum>(input[input_at(sample, filter, c, place)]) * weight[weight_at(filter, c, tap)];
    }
    return sum;
  }

  __device__ Sum of_input(int64_t i) const {
    const int64_t channel = i / planes.inputs % (groups * channels);
    const int64_t sample = i / planes.inputs / (groups * channels);
    const int64_t first = channel / channels * filters;
    Sum sum = 0;
    for (int64_t tap = 0; tap < planes.taps; ++tap) {
      const int64_t place = planes.partner(i % planes.inputs, tap, false);
      for (int64_t f = first; place >= 0 && f < first + filters; ++f)
        sum += static_cast<Sum>(output[output_at(sample, f, place)]) * weight[weight_at(f, channel % channels, tap)];
    }
    return sum;
  }

  __device__ Sum of_weight(int64_t i) const {
    const int64_t channel = i / planes.taps % channels;
    const int64_t filter = i / planes.taps / channels;
    Sum sum = 0;
    for (int64_t own = 0; own < planes.outputs; ++own) {
      const int64_t place = planes.partner(own, i % planes.taps, true);
      for (int64_t n = 0; place >= 0 && n < batch; ++n)
        sum += static_cast<Sum>(output[output_at(n, filter, own)]) * input[input_at(n, filter, channel, place)];
    }
    return sum;
  }

  __device__ void operator()(int64_t i) const {
    result[i] = unknown == Unknown::Output ? of_output(i) : (unknown == Unknown::Input ? of_input(i) : of_weight(i));
  }

  Unknown unknown;
  Planes planes;
  int64_t batch;
  int64_t groups;
  int64_t channels;  // Of one group, as the filters are.
  int64_t filters;
  const T* input;
  const T* weight;
  const T* output;
  T* result;
};

void solve(ConvolutionProblem problem, const Tensor& result) {
  auto& [unknown, input, weight, output, convolution] = problem;
  if (input.numel() == 0 || weight.numel() == 0 || output.numel() == 0) return fill_elements(result, 0);
  Launcher launcher(result.device());
  for (Tensor* tensor : {&input, &weight, &output}) *tensor = launcher.packed(*tensor, tensor->dtype());
  if (convolve_in_cudnn(launcher, problem)) return;
  visit_among<double, int64_t>(result.is_floating_point() ? kDouble : kLong, [&]<class T>() {
    const auto known = [&](const Tensor& tensor) {
      return tensor.is_same(result) ? nullptr : launcher.read<T>(tensor);
    };
    launcher.for_each(result.numel(),
                      PlainConvolution<T>{unknown, Planes(problem), input.size(0), convolution.groups, weight.size(1),
                                          weight.size(0) / convolution.groups, known(input), known(weight),
                                          known(output), launcher.write<T>(result)});
  });
  launcher.finish();
}

}  // namespace

void convolve(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, int64_t groups, const Tensor& result) {
  solve({Unknown::Output, input, weight, result, {stride, padding, dilation, groups}}, result);
  if (!given(bias)) return;
  Dims strides = Dims::filled(result.dim(), 0);
  strides[1] = bias->stride(0);
  static const Formula& add = Formula::of("V a, V b", "a + b");
  run_pointwise(add, {result, rearranged(*bias, result.sizes(), strides)}, result);
}

void convolve_input(const Tensor& grad_output, const Tensor& weight, IntArrayRef /*input_size*/, IntArrayRef stride,
                    IntArrayRef padding, IntArrayRef dilation, int64_t groups, const Tensor& result) {
  solve({Unknown::Input, result, weight, grad_output, {stride, padding, dilation, groups}}, result);
}

void convolve_weight(const Tensor& grad_output, const Tensor& input, IntArrayRef /*weight_size*/, IntArrayRef stride,
                     IntArrayRef padding, IntArrayRef dilation, int64_t groups, const Tensor& result) {
  solve({Unknown::Weight, input, result, grad_output, {stride, padding, dilation, groups}}, result);
}

}  // namespace shunt::cuda
