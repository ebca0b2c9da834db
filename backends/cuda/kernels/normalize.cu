// _normalize and its gradients. The rows of a layer norm take one kernel. Channels that are few and long, or are
// spread over a batch, take a reduction and then a pointwise pass.
#include <shunt/backends/cuda/kernels/reduce.cuh>
#include <shunt/backends/cuda/pointwise/pointwise.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/normalization.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

using Optional = std::optional<Tensor>;

bool is_rows(const Tensor& input, bool per_channel) {
  return !per_channel && input.size(0) == 1 && (input.size(1) >= 64 || input.size(2) <= 1 << 15);
}

// A weight or a bias for each element of a row, in the input's dtype or the wide one.
template <class T>
struct RowParameter {
  RowParameter(Launcher& launcher, const Optional& tensor) {
    if (given(tensor) && tensor->dtype() == kDtype<T>) {
      narrow = launcher.read<T>(tensor);
    } else {
      wide = launcher.read<Wide<T>>(tensor);
    }
  }

  __device__ Batch<Wide<T>> load(const Share& share, int64_t first, Wide<T> absent) const {
    if (narrow != nullptr) return share.load(narrow, 1, first, absent);
    if (!Real<T> && wide != nullptr) return share.load(wide, 1, first, absent);
    Batch<Wide<T>> batch;
    for (Wide<T>& element : batch.at) element = absent;
    return batch;
  }
  __device__ Wide<T> at(int64_t index) const {
    return narrow != nullptr ? widen(narrow[index]) : (wide != nullptr ? wide[index] : 1);
  }

  const T* narrow = nullptr;
  const Wide<T>* wide = nullptr;
};

template <class W>
struct Statistics {
  __device__ W store(int64_t channel, W mean, W variance, bool writes = true) const {
    const W rstd = 1 / ::sqrt(variance + eps);
    if (!writes) return rstd;
    means[channel] = mean;
    rstds[channel] = rstd;
    variances[channel] = variance;
    return rstd;
  }

  W* means;
  W* rstds;
  W* variances;
  W eps;
  W share;  // Of one element in its channel.
  bool centered;
};

template <class T>
struct NormalizeRow {
  using W = Wide<T>;

  __device__ void operator()(const Team& team, const Share& share) const {
    const Reread<T> x(share, input);
    W sum = 0;
    if (statistics.centered) {
      share.for_each_batch([&](int64_t first) { sum += sum_of_batch([batch = x[first]](int k) { return batch[k]; }); });
      sum = team.sum(sum);
    }
    const W mean = statistics.centered ? sum * statistics.share : 0;
    W squares = 0;
    share.for_each_batch([&](int64_t first) {
      const Batch<W> batch = x[first];
      squares += sum_of_batch([&](int k) { return share.has(first, k) ? (batch[k] - mean) * (batch[k] - mean) : 0; });
    });
    const W rstd =
        statistics.store(team.line, mean, team.sum(squares) * statistics.share, team.has_line && team.rank == 0);
    share.for_each_batch([&](int64_t first) {
      const Batch<W> batch = x[first];
      const Batch<W> w = weight.load(share, first, 1);
      const Batch<W> b = bias.load(share, first, 0);
      share.store(output, first, [&](int k) { return ((batch[k] - mean) * rstd * w[k]) + b[k]; });
    });
  }

  const T* input;
  RowParameter<T> weight;
  RowParameter<T> bias;
  Statistics<W> statistics;
  T* output;
};

// The sums of the distances from a channel's first element and of their squares, which in double lose nothing.
template <class T>
struct Moments : AddsTwoSums<double> {
  __device__ double pivot(int64_t channel) const {
    const double first = statistics.centered && length > 0 ? widen(input[channel * length]) : 0;
    return ::isfinite(first) ? first : 0;
  }
  __device__ Total of(T element, int64_t channel, int64_t /*position*/) const {
    const double distance = widen(element) - pivot(channel);
    return {distance, distance * distance};
  }
  __device__ void store(int64_t channel, Total total) const {
    const double shift = statistics.centered ? total.first / count : 0;
    const double variance = (total.second / count) - (shift * shift);
    statistics.store(channel, pivot(channel) + shift, variance < 0 ? 0 : variance);
  }

  const T* input;
  int64_t length;  // Of a run, or 0 if there is none.
  double count;
  Statistics<Wide<T>> statistics;
};

// What every part of the backward pass reads.
template <class T>
struct Saved {
  __device__ Wide<T> normalized(int64_t offset, int64_t channel) const {
    return (widen(input[offset]) - means[channel]) * rstds[channel];
  }

  const T* grad;
  const T* input;
  const Wide<T>* means;
  const Wide<T>* rstds;
};

template <class T>
struct RowGradient {
  using W = Wide<T>;

  __device__ void operator()(const Team& team, const Share& share) const {
    const W mean = team.has_line ? saved.means[team.line] : 0;
    const W rstd = team.has_line ? saved.rstds[team.line] : 0;
    const Reread<T> grads(share, saved.grad);
    const Reread<T> inputs(share, saved.input, mean);
    W total = 0;
    W along = 0;
    share.for_each_batch([&](int64_t first) {
      const Batch<W> g = grads[first];
      const Batch<W> x = inputs[first];
      const Batch<W> w = weight.load(share, first, 1);
      total += sum_of_batch([&](int k) { return g[k] * w[k]; });
      along += sum_of_batch([&](int k) { return g[k] * w[k] * ((x[k] - mean) * rstd); });
    });
    const W level = centered ? team.sum(total) * share_of_one : 0;
    const W slope = team.sum(along) * share_of_one;
    share.for_each_batch([&](int64_t first) {
      const Batch<W> g = grads[first];
      const Batch<W> x = inputs[first];
      const Batch<W> w = weight.load(share, first, 1);
      share.store(result, first,
                  [&](int k) { return ((g[k] * w[k]) - level - ((x[k] - mean) * rstd * slope)) * rstd; });
    });
  }

  Saved<T> saved;
  RowParameter<T> weight;
  W share_of_one;
  bool centered;
  T* result;
};

// The sums of the gradient times the normalized input, and of the gradient: for each channel, or each place in a run.
template <class T, bool kOfChannels>
struct GradientSums : AddsTwoSums<Wide<T>> {
  using Total = TwoSums<Wide<T>>;

  __device__ Total load(int64_t offset, int64_t line, int64_t position) const {
    Wide<T> grad = widen(saved.grad[offset]);
    if (kOfChannels && period > 0) grad *= weight.at(position % period);
    const int64_t channel = kOfChannels ? line : (position < period ? position : position % period);
    return {grad * saved.normalized(offset, channel), grad};
  }
  __device__ void store(int64_t offset, Total total) const {
    along[offset] = total.first;
    plain[offset] = total.second;
  }

  Saved<T> saved;
  RowParameter<T> weight;
  int64_t period;  // Of positions: the length of a weight that counts, or for places in a run the channels.
  Wide<T>* along;
  Wide<T>* plain;
};

// A vector, shaped to broadcast against [N, C, L].
Tensor placed(const Tensor& vector, bool per_channel = true) {
  return per_channel ? rearranged(vector, {vector.size(0), 1}, {vector.stride(0), 0}) : vector;
}

// A tensor, or the number that stands in for it.
struct OrNumber {
  OrNumber(const Optional& given_tensor, bool per_channel, double absent)
      : tensor(given(given_tensor) ? placed(*given_tensor, per_channel) : Tensor()), number(absent) {}
  operator Operand() const { return tensor.defined() ? Operand(tensor) : Operand(number); }

  Tensor tensor;
  Scalar number;
};

ReductionLayout summing(const Tensor& input, IntArrayRef dims) {
  return {Geometry::contiguous(input.sizes()), DimSet(dims, 3), true};
}

double count_of(const Tensor& input) { return static_cast<double>(input.size(0) * input.size(2)); }

template <class T>
std::array<Tensor, 2> gradient_sums(Launcher& launcher, const Saved<T>& saved, const Tensor& input,
                                    const Optional& weight, bool of_channels) {
  using W = Wide<T>;
  const TensorSpec spec = fresh(input.size(of_channels ? 1 : 2), kDtype<W>);
  std::array sums{allocate(spec, input.device()), allocate(spec, input.device())};
  if (sums[0].numel() == 0) return sums;
  W* along = launcher.write<W>(sums[0]);
  W* plain = launcher.write<W>(sums[1]);
  const RowParameter<T> weights(launcher, weight);
  if (of_channels) {
    reduce(launcher, summing(input, {0, 2}),
           GradientSums<T, true>{{}, saved, weights, given(weight) ? input.size(2) : 0, along, plain});
  } else {
    reduce(launcher, summing(input, {0, 1}), GradientSums<T, false>{{}, saved, weights, input.size(1), along, plain});
  }
  return sums;
}

}  // namespace

void normalize(const Tensor& input, const Optional& weight, const Optional& bias, bool per_channel, bool centered,
               double eps, const Tensor& result, const Tensor& result1, const Tensor& result2, const Tensor& result3) {
  Launcher launcher(result.device());
  visit_floating(input.dtype(), [&]<class T>() {
    using W = Wide<T>;
    const Statistics<W> statistics{launcher.write<W>(result1),          launcher.write<W>(result2),
                                   launcher.write<W>(result3),          static_cast<W>(eps),
                                   static_cast<W>(1 / count_of(input)), centered};
    const T* x = launcher.read<T>(input);
    if (is_rows(input, per_channel)) {
      return for_each_line(
          launcher, {input.sizes(), 2},
          NormalizeRow<T>{x, {launcher, weight}, {launcher, bias}, statistics, launcher.write<T>(result)});
    }
    reduce(launcher, summing(input, {0, 2}),
           Moments<T>{{}, x, input.numel() > 0 ? input.size(2) : 0, count_of(input), statistics});
    static const Formula& formula =
        Formula::of("V x, V mean, V rstd, V weight, V bias", "(x - mean) * rstd * weight + bias");
    run_pointwise(
        formula,
        {input, placed(result1), placed(result2), OrNumber(weight, per_channel, 1), OrNumber(bias, per_channel, 0)},
        result);
  });
}

std::tuple<Tensor, Tensor, Tensor> normalize_backward(const Tensor& grad_output, const Tensor& input,
                                                      const Optional& weight, const Tensor& mean, const Tensor& rstd,
                                                      bool per_channel, bool centered, ArrayRef<bool> output_mask) {
  check_normalize_backward(grad_output, input, weight, mean, rstd, per_channel, output_mask);
  Launcher launcher(input.device());
  const Tensor of_input = output_mask[0] ? allocate(fresh(input.sizes(), input.dtype()), input.device()) : Tensor();
  const bool wants_parameters = output_mask[1] || output_mask[2];
  std::array<Tensor, 2> of_parameters;
  visit_floating(input.dtype(), [&]<class T>() {
    using W = Wide<T>;
    const Saved<T> saved{launcher.read<T>(grad_output), launcher.read<T>(input), launcher.read<W>(mean),
                         launcher.read<W>(rstd)};
    if (wants_parameters || per_channel)
      of_parameters = gradient_sums(launcher, saved, input, std::nullopt, per_channel);
    if (of_input.numel() == 0) return;
    const double share = 1 / count_of(input);
    if (is_rows(input, per_channel)) {
      return for_each_line(
          launcher, {input.sizes(), 2},
          RowGradient<T>{saved, {launcher, weight}, static_cast<W>(share), centered, launcher.write<T>(of_input)});
    }
    // A channel's one weight can be applied after its sums; weights along a run are in them.
    const auto [along, total] = per_channel ? of_parameters : gradient_sums(launcher, saved, input, weight, true);
    static const Formula& formula =
        Formula::of("V grad, V x, V mean, V rstd, V inner, V outer, V total, V level, V along, V slope",
                    "(grad * inner - total * level - (x - mean) * rstd * along * slope) * rstd * outer");
    run_pointwise(formula,
                  {launcher.here(grad_output), input, placed(mean), placed(rstd),
                   OrNumber(per_channel ? std::nullopt : weight, false, 1),
                   OrNumber(per_channel ? weight : std::nullopt, true, 1), placed(total), Scalar(centered ? share : 0),
                   placed(along), Scalar(share)},
                  of_input);
  });
  return {of_input, output_mask[1] ? of_parameters[0] : Tensor(), output_mask[2] ? of_parameters[1] : Tensor()};
}

}  // namespace shunt::cuda
