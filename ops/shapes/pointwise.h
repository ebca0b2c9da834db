// Shape rules of operators that work element by element.
#pragma once

#include <optional>

#include <shunt/ops/core/operand.h>

namespace shunt {

// The sizes that both can be expanded to.
Dims broadcast_sizes(IntArrayRef a, IntArrayRef b);
void check_broadcasts_to(IntArrayRef sizes, IntArrayRef target, std::string_view argument);

// The broadcast sizes, dense in the stride order of the first tensor.
Geometry pointwise_geometry(Operands operands);

template <class... Inputs>
TensorSpec pointwise(const Inputs&... inputs) {
  return {pointwise_geometry({inputs...}), result_type({inputs...})};
}

// Bool and integers become float32.
template <class... Inputs>
TensorSpec pointwise_floating(const Inputs&... inputs) {
  const ScalarType type = result_type({inputs...});
  return {pointwise_geometry({inputs...}), is_floating(type) ? type : kFloat};
}

template <class... Inputs>
TensorSpec pointwise_bool(const Inputs&... inputs) {
  return {pointwise_geometry({inputs...}), kBool};
}

// Refuses a bool result.
template <class... Inputs>
TensorSpec pointwise_numeric(const Inputs&... inputs) {
  const ScalarType type = result_type({inputs...});
  if (type == kBool) fail("bool operands are not allowed; convert them with to()");
  return {pointwise_geometry({inputs...}), type};
}

void check_factor(const Scalar& factor, ScalarType result, std::string_view argument);

// For `self + alpha * other`, where `alpha` takes no part in promotion.
template <class Other>
TensorSpec scaled_sum(const Tensor& self, const Other& other, const Scalar& alpha) {
  const ScalarType type = result_type({self, other});
  if (alpha.is_bool() || !is_floating(type)) check_factor(alpha, type, "alpha");
  return {pointwise_geometry({self, other}), type};
}

template <class Other>
TensorSpec scaled_difference(const Tensor& self, const Other& other, const Scalar& alpha) {
  if (self.dtype() == kBool || Operand(other).dtype() == kBool)
    fail("bool cannot be subtracted; use logical_xor, or to()");
  return scaled_sum(self, other, alpha);
}

void check_mask(const Tensor& mask, std::string_view argument);
void check_fits(const Scalar& value, ScalarType type, std::string_view argument);

// Passes a spec on, unless it is of integers and one of the numbers among the operands would wrap in it.
TensorSpec holding(TensorSpec spec, Operands operands);

template <class Self, class Other>
TensorSpec where_shape(const Tensor& condition, const Self& self, const Other& other) {
  if (condition.dtype() != kByte) check_mask(condition, "condition");
  return holding({pointwise_geometry({condition, self, other}), result_type({self, other})}, {self, other});
}

TensorSpec masked_fill_shape(const Tensor& self, const Tensor& mask, const Scalar& value);

TensorSpec masked_fill_shape(const Tensor& self, const Tensor& mask, const Tensor& value);

// These pass a spec on, if its dtype is of that kind. Bool counts as integral.
inline TensorSpec only_floating(TensorSpec spec) {
  if (!is_floating(spec.dtype)) fail("expected floating operands, but got {}", spec.dtype);
  return spec;
}
inline TensorSpec only_integral(TensorSpec spec) {
  if (is_floating(spec.dtype)) fail("expected integer or bool operands, but got {}", spec.dtype);
  return spec;
}

TensorSpec addcdiv_shape(const Tensor& self, const Tensor& dividend, const Tensor& divisor);

}  // namespace shunt
