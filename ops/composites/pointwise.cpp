// Pointwise operators that choose among others.
#include <limits>

#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/pointwise.h>

namespace shunt {
namespace {

template <class Other>
Tensor divide(const Tensor& self, const Other& other, std::optional<std::string_view> rounding_mode) {
  if (!rounding_mode) return self / other;
  if (rounding_mode == "floor") return floor_divide(self, other);
  if (rounding_mode == "trunc") return _trunc_divide(self, other);
  fail("'rounding_mode' is None, floor or trunc, but got '{}'", *rounding_mode);
}

double greatest_finite(ScalarType type) {
  if (is_half(type)) return type == kHalf ? 65504 : 0x1.FEp127;
  return type == kFloat ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

}  // namespace

Tensor composite::div(const Tensor& self, const Tensor& other, std::optional<std::string_view> rounding_mode) {
  return divide(self, other, rounding_mode);
}

Tensor composite::div(const Tensor& self, const Scalar& other, std::optional<std::string_view> rounding_mode) {
  return divide(self, other, rounding_mode);
}

Tensor composite::pow(const Tensor& self, const Scalar& exponent) {
  const ScalarType type = result_type({self, exponent});
  if (!is_floating(type) && exponent.to<int64_t>() < 0)
    fail("an integer cannot have the negative exponent {}", exponent);
  if (exponent.equals(2)) return _square(self.to(type));
  if (exponent.equals(3)) return _square(self.to(type)) * self;
  if (exponent.equals(0.5)) return self.sqrt();
  if (exponent.equals(-0.5)) return self.rsqrt();
  if (exponent.equals(-1)) return self.reciprocal();
  return _pow(self, exponent);
}

Tensor composite::square(const Tensor& self) { return composite::pow(self, 2); }

Tensor composite::bitwise_not(const Tensor& self) {
  return self.bitwise_xor(self.dtype() == kBool ? Scalar(true) : -1);
}

Tensor composite::max(const Tensor& self, const Tensor& other) { return self.maximum(other); }

Tensor composite::min(const Tensor& self, const Tensor& other) { return self.minimum(other); }

Tensor composite::clamp(const Tensor& self, const std::optional<Scalar>& min, const std::optional<Scalar>& max) {
  if (!min && !max) fail("expected 'min', 'max' or both");
  if (min && max) return _clamp(self, *min, *max);
  return min ? self.clamp_min(*min) : self.clamp_max(*max);
}

Tensor composite::clamp(const Tensor& self, const std::optional<Tensor>& min, const std::optional<Tensor>& max) {
  if (!given(min) && !given(max)) fail("expected 'min', 'max' or both");
  const Tensor raised = given(min) ? self.clamp_min(*min) : self;
  return given(max) ? raised.clamp_max(*max) : raised;
}

Tensor composite::nan_to_num(const Tensor& self, std::optional<double> nan, std::optional<double> posinf,
                             std::optional<double> neginf) {
  if (!self.is_floating_point()) return self.clone();
  const double greatest = greatest_finite(self.dtype());
  return _nan_to_num(self, nan.value_or(0), posinf.value_or(greatest), neginf.value_or(-greatest));
}

Tensor composite::gelu(const Tensor& self, std::string_view approximate) {
  if (approximate != "none" && approximate != "tanh") fail("'approximate' is none or tanh, but got '{}'", approximate);
  return approximate == "none" ? _gelu(self) : _gelu_tanh(self);
}

bool composite::equal(const Tensor& self, const Tensor& other) {
  return self.sizes() == other.sizes() && (self == other).all().item<bool>();
}

bool composite::allclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  if (self.dtype() != other.dtype())
    fail("cannot compare {} with {}; convert one with to()", self.dtype(), other.dtype());
  if (!(rtol >= 0 && atol >= 0)) fail("the tolerances cannot be negative, but got {} and {}", rtol, atol);
  const Tensor a = self.detach().to(self.dtype() == kFloat ? kFloat : kDouble);
  const Tensor b = other.detach().to(a.dtype());
  const Tensor distance = (a - b).abs();
  Tensor close = (self == other).logical_or(distance.isfinite().logical_and(distance <= (b.abs() * rtol) + atol));
  if (equal_nan) close = close.logical_or(a.isnan().logical_and(b.isnan()));
  return close.all().item<bool>();
}

Tensor composite::selu(const Tensor& self) { return shunt::elu(self, 1.6732632423543772, 1.0507009873554805); }

Tensor composite::celu(const Tensor& self, const Scalar& alpha) {
  if (alpha.equals(0)) fail("alpha cannot be 0");
  return shunt::elu(self, alpha, 1, 1 / alpha.to<double>());
}

Tensor composite::relu6(const Tensor& self) { return shunt::hardtanh(self, 0, 6); }

Tensor composite::mish(const Tensor& self) { return self * shunt::softplus(self).tanh(); }

Tensor composite::log_sigmoid(const Tensor& self) { return -shunt::softplus(-self, 1, 40); }

Tensor composite::prelu(const Tensor& self, const Tensor& weight) {
  const int64_t channels = self.dim() > 1 ? self.size(1) : 1;
  if (weight.dim() > 1 || (weight.numel() != 1 && weight.numel() != channels))
    fail("expected one weight, or one for each of {} channels, but got {}", channels, summary(weight));
  Dims sizes = Dims::filled(self.dim(), 1);
  if (self.dim() > 1) sizes[1] = weight.numel();
  return _prelu_kernel(self, weight.reshape(sizes));
}

Tensor composite::glu(const Tensor& self, int64_t dim) {
  const int64_t size = self.size(dim);
  if (size % 2 != 0) fail("dimension {} must have an even size, but has {}", dim, size);
  return self.narrow(dim, 0, size / 2) * self.narrow(dim, size / 2, size / 2).sigmoid();
}

}  // namespace shunt
