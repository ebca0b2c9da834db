// _normalize and its gradients. Each channel is read a few times in a row, while it is in the cache.
#include <shunt/backends/cpu/target.h>

#include <cmath>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/reductions.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/normalization.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/normalize.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

using Optional = std::optional<Tensor>;

// How tensors [N, C, L] are laid out for the loops: each channel as `runs` contiguous runs of `length`.
struct Channels {
  Channels(const Tensor& input, bool per_channel)
      : count(input.size(1)),
        runs(input.size(0)),
        length(input.size(2)),
        geometry(Geometry::contiguous(input.sizes())) {
    // Short runs would leave most lanes idle, so they are joined.
    if (!per_channel || runs == 1 || length >= 16) return;
    geometry = Geometry::dense(input.sizes(), {1, 0, 2});
    length *= std::exchange(runs, 1);
  }

  int64_t offset(int64_t channel, int64_t run) const { return ((run * count) + channel) * length; }

  template <class T>
  Tensor writable(const Tensor& tensor) const {
    Geometry wanted = geometry;
    wanted.offset = tensor.storage_offset();
    return tensor.dtype() == scalar_type_of<T> && wanted.same_places(tensor.geometry())
               ? tensor
               : allocate({geometry, scalar_type_of<T>}, kCPU);
  }
  template <class T>
  Tensor readable(const Tensor& tensor) const {
    Tensor laid_out = writable<T>(tensor);
    if (!laid_out.is_same(tensor)) copy_elements(laid_out, tensor);
    return laid_out;
  }

  // The sum of `term(offset of the run, index, step)` over a channel.
  template <class T, class Term>
  HWY_INLINE double sum(int64_t channel, const Term& term) const {
    double total = 0;
    for (int64_t run = 0; run < runs; ++run) {
      const int64_t first = offset(channel, run);
      total += first_lane(sum_over<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR { return term(first, i, step); }));
    }
    return total;
  }

  int64_t count;
  int64_t runs;
  int64_t length;
  Geometry geometry;
};

// A weight or a bias: for each channel, for each element of a run, or absent.
template <class T>
class Parameter {
 public:
  Parameter(const Optional& tensor, bool per_channel, T absent) : absent_(absent) {
    if (!given(tensor)) return;
    tensor_ = contiguous_as(*tensor, scalar_type_of<T>);
    (per_channel ? of_channels_ : of_elements_) = tensor_.raw_data<T>();
  }

  T of_channel(int64_t channel) const { return of_channels_ != nullptr ? of_channels_[channel] : absent_; }
  const T* of_elements() const { return of_elements_; }

 private:
  Tensor tensor_;
  const T* of_channels_ = nullptr;
  const T* of_elements_ = nullptr;
  T absent_;
};

template <class T>
void forward(const Tensor& input, const Optional& weight, const Optional& bias, bool per_channel, bool centered,
             double eps, TensorList results) {
  const Channels channels(input, per_channel);
  const Tensor source = channels.readable<T>(input);
  const Tensor target = channels.writable<T>(results[0]);
  const Parameter<T> weights(weight, per_channel, 1);
  const Parameter<T> biases(bias, per_channel, 0);
  const double share = 1 / static_cast<double>(channels.runs * channels.length);
  parallel_for(channels.count, (2 * channels.runs * channels.length) + 64, [&](int64_t begin, int64_t end) HWY_ATTR {
    const T* x = source.raw_data<T>();
    T* y = target.raw_data<T>();
    const T* w = weights.of_elements();
    const T* b = biases.of_elements();
    const std::array statistics{results[1].raw_data<T>(), results[2].raw_data<T>(), results[3].raw_data<T>()};
    for (int64_t c = begin; c < end; ++c) {
      const T mean = !centered ? 0 : share * channels.sum<T>(c, [&](int64_t run, int64_t i, auto step) SHUNT_VECTOR {
        return step.load(x + run + i);
      });
      const T variance = share * channels.sum<T>(c, [&](int64_t run, int64_t i, auto step) SHUNT_VECTOR {
        // Memory is idle in this pass, so it fetches for the next pass and the next channel.
        __builtin_prefetch(y + run + i, 1);
        __builtin_prefetch(x + run + channels.length + i);
        const Pack<T> distance = step.load(x + run + i, mean) - mean;
        return distance * distance;
      });
      const T rstd = 1 / std::sqrt(variance + static_cast<T>(eps));
      statistics[0][c] = mean;
      statistics[1][c] = rstd;
      statistics[2][c] = variance;
      const Pack<T> scale = rstd * weights.of_channel(c);
      const Pack<T> shift = biases.of_channel(c);
      for (int64_t run = 0; run < channels.runs; ++run) {
        const int64_t first = channels.offset(c, run);
        for_each_pack<T>(channels.length, [&](int64_t i, auto step) SHUNT_VECTOR {
          const Pack<T> factor = w != nullptr ? scale * step.load(w + i) : scale;
          step.store(((step.load(x + first + i) - mean) * factor) + (b != nullptr ? step.load(b + i) : shift),
                     y + first + i);
        });
      }
    }
  });
  if (!target.is_same(results[0])) copy_elements(results[0], target);
}

template <class T>
std::tuple<Tensor, Tensor, Tensor> backward(const Tensor& grad_output, const Tensor& input, const Optional& weight,
                                            const Tensor& mean, const Tensor& rstd, bool per_channel, bool centered,
                                            ArrayRef<bool> wanted) {
  constexpr ScalarType kType = scalar_type_of<T>;
  const Channels channels(input, per_channel);
  const Tensor source = channels.readable<T>(input);
  const Tensor grad = channels.readable<T>(grad_output);
  const Tensor means = contiguous_as(mean, kType);
  const Tensor rstds = contiguous_as(rstd, kType);
  const Parameter<T> weights(weight, per_channel, 1);
  const Tensor of_input = allocate({Geometry::contiguous(input.sizes()), input.dtype()}, kCPU);
  const Tensor target = channels.writable<T>(of_input);

  // Channels are taken in bands, each with partial sums of its own for a weight and a bias of each element.
  constexpr int64_t kBand = 64;
  const int64_t band = per_channel ? 1 : kBand;
  const int64_t bands = (channels.count + band - 1) / band;
  const bool per_element = !per_channel && (wanted[1] || wanted[2]);
  const TensorSpec partial{Geometry::contiguous({bands, per_element ? channels.length : 1}), kType};
  const std::array sums{allocate(partial, kCPU), allocate(partial, kCPU)};
  for (const Tensor& sum : sums) fill_elements(sum, 0);

  const double share = 1 / static_cast<double>(channels.runs * channels.length);
  parallel_for(bands, band * ((3 * channels.runs * channels.length) + 64), [&](int64_t begin, int64_t end) HWY_ATTR {
    const T* x = source.raw_data<T>();
    const T* g = grad.raw_data<T>();
    const T* w = weights.of_elements();
    T* dx = target.raw_data<T>();
    for (int64_t c = begin * band; c < std::min(channels.count, end * band); ++c) {
      const T centre = means.raw_data<T>()[c];
      const T scale = rstds.raw_data<T>()[c];
      const auto normalized = [&](int64_t run, int64_t i, auto step)
                                  SHUNT_VECTOR { return (step.load(x + run + i, centre) - centre) * scale; };
      const auto weighted = [&](int64_t run, int64_t i, auto step) SHUNT_VECTOR {
        return w != nullptr ? step.load(g + run + i) * step.load(w + i) : step.load(g + run + i);
      };
      const double total = channels.sum<T>(c, weighted);
      const double along = channels.sum<T>(c, [&](int64_t run, int64_t i, auto step) SHUNT_VECTOR {
        return weighted(run, i, step) * normalized(run, i, step);
      });
      T* of_weight = sums[0].raw_data<T>() + (c / band * partial.geometry.sizes[1]);
      T* of_bias = sums[1].raw_data<T>() + (c / band * partial.geometry.sizes[1]);
      if (per_channel) {
        *of_weight = along;
        *of_bias = total;
      }
      const Pack<T> level = centered ? total * share : 0;
      const Pack<T> slope = along * share;
      const Pack<T> factor = scale * weights.of_channel(c);
      for (int64_t run = 0; run < channels.runs; ++run) {
        const int64_t first = channels.offset(c, run);
        for_each_pack<T>(channels.length, [&](int64_t i, auto step) SHUNT_VECTOR {
          const Pack<T> unit = normalized(first, i, step);
          step.store((weighted(first, i, step) - level - (unit * slope)) * factor, dx + first + i);
          if (!per_element) return;
          step.store(step.load(of_weight + i) + (step.load(g + first + i) * unit), of_weight + i);
          step.store(step.load(of_bias + i) + step.load(g + first + i), of_bias + i);
        });
      }
    }
  });
  if (wanted[0] && !target.is_same(of_input)) copy_elements(of_input, target);
  const auto summed = [&](std::size_t which) {
    if (!wanted[which + 1]) return Tensor();
    Tensor total = allocate({Geometry::contiguous(input.size(per_channel ? 1 : 2)), kType}, kCPU);
    reduce(Combine::Sum, sums[which], per_channel ? 1 : 0, total);
    return total;
  };
  return {wanted[0] ? of_input : Tensor(), summed(0), summed(1)};
}

auto forward_for(ScalarType dtype) { return dtype == kDouble ? forward<double> : forward<float>; }
auto backward_for(ScalarType dtype) { return dtype == kDouble ? backward<double> : backward<float>; }

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(forward_for);
HWY_EXPORT(backward_for);

void normalize(const Tensor& input, const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
               bool per_channel, bool centered, double eps, const Tensor& result, const Tensor& result1,
               const Tensor& result2, const Tensor& result3) {
  HWY_DYNAMIC_DISPATCH(forward_for)(input.dtype())(input, weight, bias, per_channel, centered, eps,
                                                   {result, result1, result2, result3});
}

std::tuple<Tensor, Tensor, Tensor> normalize_backward(const Tensor& grad_output, const Tensor& input,
                                                      const std::optional<Tensor>& weight, const Tensor& mean,
                                                      const Tensor& rstd, bool per_channel, bool centered,
                                                      ArrayRef<bool> output_mask) {
  check_normalize_backward(grad_output, input, weight, mean, rstd, per_channel, output_mask);
  return HWY_DYNAMIC_DISPATCH(backward_for)(input.dtype())(grad_output, input, weight, mean, rstd, per_channel,
                                                           centered, output_mask);
}

}  // namespace shunt::cpu
#endif
