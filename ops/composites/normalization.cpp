// Layer, group, batch and root-mean-square norms, all as _normalize.
#include <limits>

#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/composites/normalization.h>
#include <shunt/ops/composites/widened.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/normalization.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

using Optional = std::optional<Tensor>;
using Three = std::tuple<Tensor, Tensor, Tensor>;

// A vector, shaped to broadcast against [N, C, L].
Tensor placed(const Tensor& vector, bool per_channel = true) { return per_channel ? vector.unsqueeze(1) : vector; }

Tensor affine(const Tensor& x, const Optional& weight, const Optional& bias, bool per_channel) {
  if (given(weight) && given(bias))
    return (placed(*bias, per_channel).expand_as(x)).addcmul(x, placed(*weight, per_channel));
  if (given(weight)) return x * placed(*weight, per_channel);
  return given(bias) ? x + placed(*bias, per_channel) : x;
}

// The last dimensions of an input as rows.
struct Layers {
  Layers(const Tensor& input, IntArrayRef normalized_shape) : shape(normalized_shape), statistics(input.sizes()) {
    if (shape.empty() || std::ssize(shape) > input.dim() || shape != input.sizes().last(shape.size())) {
      fail("the input {} must end in 'normalized_shape', {}, which cannot be empty", input.sizes(), shape);
    }
    for (int64_t& size : std::span(statistics).last(shape.size())) size = 1;
    rows = {1, checked_numel(statistics), checked_numel(shape)};
  }

  Optional flat(const Optional& parameter, std::string_view argument) const {
    if (!given(parameter)) return std::nullopt;
    if (parameter->sizes() != shape)
      fail("'{}' must have the sizes {}, but has {}", argument, shape, parameter->sizes());
    return shape.size() == 1 ? *parameter : parameter->reshape(rows[2]);
  }

  IntArrayRef shape;
  Dims statistics;
  Dims rows;
};

auto normalize_layers(const Tensor& input, const Layers& layers, const Optional& weight, const Optional& bias,
                      bool centered, double eps) {
  auto results = _normalize(input.reshape(layers.rows), layers.flat(weight, "weight"), layers.flat(bias, "bias"), false,
                            centered, eps);
  std::get<0>(results) = _unsafe_view(std::get<0>(results), input.sizes());
  return results;
}

// ATen gives statistics the dtype of the parameters, or without any that of the input.
ScalarType parameter_type(const Tensor& input, const Optional& weight, const Optional& bias) {
  if (given(weight)) return weight->dtype();
  return given(bias) ? bias->dtype() : input.dtype();
}

Dims as_channels(const Tensor& input) {
  if (input.dim() < 2) fail("expected an input [N, C, ...], but got {}", input.sizes());
  return {input.size(0), input.size(1), checked_numel(input.sizes().subspan(2))};
}

void check_per_channel(const Optional& tensor, int64_t channels, std::string_view argument) {
  if (given(tensor) && (tensor->sizes() != channels || !tensor->is_floating_point())) {
    fail("'{}' must have a float for each of the {} channels, but is {}", argument, channels, summary(*tensor));
  }
}

Dims as_groups(const Tensor& input, IntArrayRef channels, int64_t groups) {
  if (checked_numel(channels) != input.numel()) fail("the input {} is not {}", input.sizes(), channels);
  if (groups <= 0 || channels[1] % groups != 0) fail("{} channels cannot form {} groups", channels[1], groups);
  return {1, channels[0] * groups, channels[1] / groups * channels[2]};
}

Three normalize_batch(const Tensor& input, const Optional& weight, const Optional& bias, const Optional& running_mean,
                      const Optional& running_var, bool training, double momentum, double eps) {
  check_floating(input, "input");
  const Dims channels = as_channels(input);
  check_per_channel(weight, channels[1], "weight");
  check_per_channel(bias, channels[1], "bias");
  check_per_channel(running_mean, channels[1], "running_mean");
  check_per_channel(running_var, channels[1], "running_var");
  if (given(running_mean) != given(running_var)) fail("expected both running statistics or neither");
  const ScalarType type = parameter_type(input, weight, given(bias) ? bias : running_mean);
  if (!training) {
    if (!given(running_mean)) fail("outside training, both running statistics are needed");
    const Tensor scale = affine((widened(*running_var) + eps).rsqrt(), weight, std::nullopt, false);
    const Tensor shift = affine(-widened(*running_mean), scale, bias, false);
    const Tensor output = affine(input.reshape(channels), scale, shift, true).to(input.dtype());
    return {_unsafe_view(output.contiguous(), input.sizes()), input.new_zeros(0, type), input.new_zeros(0, type)};
  }
  const auto [output, mean, rstd, variance] = _normalize(input.reshape(channels), weight, bias, true, true, eps);
  if (const auto count = static_cast<double>(channels[0] * channels[2]); count > 0) {
    const NoGradGuard no_grad;
    if (given(running_mean)) running_mean->lerp_(mean, momentum);
    if (given(running_var)) running_var->lerp_(variance * (count / (count - 1)), momentum);
  }
  return {_unsafe_view(output, input.sizes()), mean.to(type), rstd.to(type)};
}

}  // namespace

ChannelStatistics::ChannelStatistics(const Tensor& input, bool centered, double eps) {
  const Tensor x = widened(input);
  mean = centered ? x.mean({0, 2}) : x.new_zeros(x.size(1));
  variance = _squared_difference(x, placed(mean)).mean({0, 2});
  rstd = (variance + eps).rsqrt();
}

std::tuple<Tensor, Tensor, Tensor, Tensor> composite::normalize(const Tensor& input, const Optional& weight,
                                                                const Optional& bias, bool per_channel, bool centered,
                                                                double eps) {
  normalize_shape(input, weight, bias, per_channel);
  const ChannelStatistics statistics(input, centered, eps);
  const Tensor output =
      affine((widened(input) - placed(statistics.mean)) * placed(statistics.rstd), weight, bias, per_channel);
  return {output.to(input.dtype()).contiguous(), statistics.mean, statistics.rstd, statistics.variance};
}

Three composite::normalize_backward(const Tensor& grad_output, const Tensor& input, const Optional& weight,
                                    const Tensor& mean, const Tensor& rstd, bool per_channel, bool centered,
                                    ArrayRef<bool> output_mask) {
  check_normalize_backward(grad_output, input, weight, mean, rstd, per_channel, output_mask);
  const Tensor grad = grad_output.to(statistics_type(input.dtype()));
  const Tensor normalized = (widened(input) - placed(mean)) * placed(rstd);
  Tensor of_input;
  if (output_mask[0]) {
    const Tensor weighted = affine(grad, weight, std::nullopt, per_channel);
    of_input = weighted - (normalized * (weighted * normalized).mean({0, 2}, true));
    if (centered) of_input = of_input - weighted.mean({0, 2}, true);
    of_input = (of_input * placed(rstd)).to(input.dtype()).contiguous();
  }
  const Dims others{0, per_channel ? 2 : 1};
  return {of_input, output_mask[1] ? (grad * normalized).sum(others, false, grad.dtype()) : Tensor(),
          output_mask[2] ? grad.sum(others) : Tensor()};
}

Tensor composite::layer_norm(const Tensor& input, IntArrayRef normalized_shape, const Optional& weight,
                             const Optional& bias, double eps, bool /*cudnn_enable*/) {
  return std::get<0>(normalize_layers(input, {input, normalized_shape}, weight, bias, true, eps));
}

Three composite::native_layer_norm(const Tensor& input, IntArrayRef normalized_shape, const Optional& weight,
                                   const Optional& bias, double eps) {
  const Layers layers(input, normalized_shape);
  const auto [output, mean, rstd, variance] = normalize_layers(input, layers, weight, bias, true, eps);
  const ScalarType type = parameter_type(input, weight, bias);
  return {output, _unsafe_view(mean.to(type), layers.statistics), _unsafe_view(rstd.to(type), layers.statistics)};
}

Three composite::native_layer_norm_backward(const Tensor& grad_out, const Tensor& input, IntArrayRef normalized_shape,
                                            const Tensor& mean, const Tensor& rstd, const Optional& weight,
                                            const Optional& bias, ArrayRef<bool> output_mask) {
  const Layers layers(input, normalized_shape);
  const auto [of_input, of_weight, of_bias] =
      _normalize_backward(grad_out.reshape(layers.rows), input.reshape(layers.rows), layers.flat(weight, "weight"),
                          mean.reshape(layers.rows[1]), rstd.reshape(layers.rows[1]), false, true, output_mask);
  const auto shaped = [](const Tensor& gradient, IntArrayRef sizes, ScalarType type) {
    return gradient.defined() ? _unsafe_view(gradient.to(type), sizes) : gradient;
  };
  const ScalarType type = parameter_type(input, weight, bias);
  return {shaped(of_input, input.sizes(), input.dtype()), shaped(of_weight, layers.shape, type),
          shaped(of_bias, layers.shape, type)};
}

Tensor composite::rms_norm(const Tensor& input, IntArrayRef normalized_shape, const Optional& weight,
                           std::optional<double> eps) {
  const double usual =
      input.dtype() == kDouble ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  return std::get<0>(
      normalize_layers(input, {input, normalized_shape}, weight, std::nullopt, false, eps.value_or(usual)));
}

Three composite::native_group_norm(const Tensor& input, const Optional& weight, const Optional& bias, int64_t N,
                                   int64_t C, int64_t HxW, int64_t group, double eps) {
  const Dims groups = as_groups(input, {N, C, HxW}, group);
  check_per_channel(weight, C, "weight");
  check_per_channel(bias, C, "bias");
  const auto [normalized, mean, rstd, variance] =
      _normalize(widened(input).reshape(groups), std::nullopt, std::nullopt, false, true, eps);
  const Tensor output = affine(_unsafe_view(normalized, {N, C, HxW}), weight, bias, true).to(input.dtype());
  const ScalarType type = parameter_type(input, weight, bias);
  return {_unsafe_view(output.contiguous(), input.sizes()), _unsafe_view(mean.to(type), {N, group}),
          _unsafe_view(rstd.to(type), {N, group})};
}

Tensor composite::group_norm(const Tensor& input, int64_t num_groups, const Optional& weight, const Optional& bias,
                             double eps, bool /*cudnn_enabled*/) {
  const Dims channels = as_channels(input);
  return std::get<0>(
      composite::native_group_norm(input, weight, bias, channels[0], channels[1], channels[2], num_groups, eps));
}

Three composite::native_group_norm_backward(const Tensor& grad_out, const Tensor& input, const Tensor& mean,
                                            const Tensor& rstd, const Optional& weight, int64_t N, int64_t C,
                                            int64_t HxW, int64_t group, ArrayRef<bool> output_mask) {
  const Dims groups = as_groups(input, {N, C, HxW}, group);
  check_per_channel(weight, C, "weight");
  check_output_mask(output_mask);
  const Tensor x = widened(input).reshape(groups);
  const Tensor grad = widened(grad_out).reshape({N, C, HxW});
  const Tensor means = mean.reshape(groups[1]);
  const Tensor scales = rstd.reshape(groups[1]);
  const ScalarType type = parameter_type(input, weight, std::nullopt);
  Three gradients;
  auto& [of_input, of_weight, of_bias] = gradients;
  if (output_mask[0]) {
    const Tensor weighted = affine(grad, weight, std::nullopt, true).reshape(groups);
    of_input = _unsafe_view(
        std::get<0>(_normalize_backward(weighted, x, std::nullopt, means, scales, false, true, {true, false, false}))
            .to(input.dtype()),
        input.sizes());
  }
  if (output_mask[1]) of_weight = (grad * ((x - placed(means)) * placed(scales)).reshape_as(grad)).sum({0, 2}).to(type);
  if (output_mask[2]) of_bias = grad.sum({0, 2}).to(type);
  return gradients;
}

Tensor composite::batch_norm(const Tensor& input, const Optional& weight, const Optional& bias,
                             const Optional& running_mean, const Optional& running_var, bool training, double momentum,
                             double eps, bool /*cudnn_enabled*/) {
  // As in ATen, an input without elements need not have channels. The parameters still get gradients, of 0.
  if (input.numel() == 0 && input.dim() < 2)
    return (input + (given(weight) ? weight->sum() : input.sum()) + (given(bias) ? bias->sum() : input.sum()))
        .to(input.dtype());
  return std::get<0>(normalize_batch(input, weight, bias, running_mean, running_var, training, momentum, eps));
}

Three composite::native_batch_norm_legit(const Tensor& input, const Optional& weight, const Optional& bias,
                                         Tensor& running_mean, Tensor& running_var, bool training, double momentum,
                                         double eps) {
  return normalize_batch(input, weight, bias, running_mean, running_var, training, momentum, eps);
}

Three composite::native_batch_norm_legit(const Tensor& input, const Optional& weight, const Optional& bias,
                                         bool training, double momentum, double eps) {
  return normalize_batch(input, weight, bias, std::nullopt, std::nullopt, training, momentum, eps);
}

Three composite::native_batch_norm_legit_no_training(const Tensor& input, const Optional& weight, const Optional& bias,
                                                     const Tensor& running_mean, const Tensor& running_var,
                                                     double momentum, double eps) {
  return normalize_batch(input, weight, bias, running_mean, running_var, false, momentum, eps);
}

Tensor composite::instance_norm(const Tensor& input, const std::optional<Tensor>& weight,
                                const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                                const std::optional<Tensor>& running_var, bool use_input_stats, double momentum,
                                double eps, bool /*cudnn_enabled*/) {
  if (!use_input_stats)
    return shunt::batch_norm(input, weight, bias, running_mean, running_var, false, momentum, eps, false);
  if (given(running_mean) || given(running_var)) unsupported("it cannot update running statistics");
  return shunt::group_norm(input, input.size(1), weight, bias, eps);
}

Tensor composite::weight_norm(const Tensor& v, const Tensor& g, int64_t dim) {
  Dims sizes;
  if (dim != -1) {
    const int64_t slices = v.size(dim);
    sizes = Dims::filled(v.dim(), 1);
    sizes[dim < 0 ? dim + v.dim() : dim] = slices;
  }
  const Tensor scaled = v * (g / widened(v).square().sum_to_size(sizes).sqrt());
  return is_half(v.dtype()) ? scaled.to(v.dtype()) : scaled;
}

}  // namespace shunt
