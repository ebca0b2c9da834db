#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/normalization.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

void check_sizes(const Tensor& tensor, IntArrayRef sizes, std::string_view argument) {
  if (tensor.sizes() != sizes) fail("'{}' must have the sizes {}, but has {}", argument, sizes, tensor.sizes());
}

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

std::array<TensorSpec, 2> attention_shape(const Tensor& query, const Tensor& key, const Tensor& value,
                                          const std::optional<Tensor>& bias) {
  check_floating(query, "query");
  const bool fits = query.dim() == 4 && key.dim() == 4 && value.dim() == 4 && key.size(0) == query.size(0) &&
                    key.size(3) == query.size(3) && key.size(1) > 0 && query.size(1) % key.size(1) == 0 &&
                    IntArrayRef(key.sizes().first(3)) == value.sizes().first(3);
  if (!fits || key.dtype() != query.dtype() || value.dtype() != query.dtype()) {
    fail("the query {}, key {} and value {} do not fit together", summary(query), summary(key), summary(value));
  }
  Dims sizes(query.sizes().first(3));
  const TensorSpec logsumexp = fresh(sizes, statistics_type(query.dtype()));
  sizes.push_back(key.size(2));
  if (given(bias)) {
    check_floating(*bias, "bias");
    check_broadcasts_to(bias->sizes(), sizes, "bias");
  }
  sizes.back() = value.size(3);
  return {fresh(sizes, query.dtype()), logsumexp};
}

void check_attention_backward(const Tensor& grad_output, const Tensor& query, const Tensor& key, const Tensor& value,
                              const std::optional<Tensor>& bias, const Tensor& output, const Tensor& logsumexp) {
  const auto specs = attention_shape(query, key, value, bias);
  check_sizes(grad_output, specs[0].geometry.sizes, "grad_output");
  check_sizes(output, specs[0].geometry.sizes, "output");
  check_sizes(logsumexp, specs[1].geometry.sizes, "logsumexp");
}

}  // namespace shunt
