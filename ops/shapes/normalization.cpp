#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/normalization.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

void check_parameter(const std::optional<Tensor>& parameter, int64_t length, ScalarType input,
                     std::string_view argument) {
  if (!given(parameter)) return;
  check_sizes(*parameter, length, argument);
  if (parameter->dtype() != input && parameter->dtype() != statistics_type(input))
    fail("'{}' is {}, but the input is {}", argument, parameter->dtype(), input);
}

}  // namespace

std::array<TensorSpec, 4> normalize_shape(const Tensor& input, const std::optional<Tensor>& weight,
                                          const std::optional<Tensor>& bias, bool per_channel) {
  check_floating(input, "input");
  if (input.dim() != 3) fail("'input' must be [N, C, L], but has sizes {}", input.sizes());
  check_parameter(weight, input.size(per_channel ? 1 : 2), input.dtype(), "weight");
  check_parameter(bias, input.size(per_channel ? 1 : 2), input.dtype(), "bias");
  const TensorSpec statistic = fresh(input.size(1), statistics_type(input.dtype()));
  return {fresh(input.sizes(), input.dtype()), statistic, statistic, statistic};
}

void check_normalize_backward(const Tensor& grad_output, const Tensor& input, const std::optional<Tensor>& weight,
                              const Tensor& mean, const Tensor& rstd, bool per_channel, ArrayRef<bool> output_mask) {
  normalize_shape(input, weight, std::nullopt, per_channel);
  check_sizes(grad_output, input.sizes(), "grad_output");
  check_sizes(mean, input.size(1), "mean");
  check_sizes(rstd, input.size(1), "rstd");
  check_output_mask(output_mask);
}

}  // namespace shunt
