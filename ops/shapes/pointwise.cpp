#include <algorithm>

#include <shunt/ops/shapes/pointwise.h>

namespace shunt {
namespace {

// Widens `sizes` in place; false if the two do not broadcast.
[[gnu::always_inline]] inline bool broadcast_into(Dims& sizes, IntArrayRef other) {
  while (sizes.size() < other.size()) sizes.insert(0, 1);
  int64_t* size = sizes.end() - other.size();
  for (const int64_t wanted : other) {
    if (*size == 1) *size = wanted;
    if (*size++ != wanted && wanted != 1) return false;
  }
  return true;
}

[[noreturn]] void fail_broadcast(Operands operands) {
  std::vector<IntArrayRef> sizes;
  for (const Operand& operand : operands) {
    if (operand.tensor() != nullptr) sizes.emplace_back(operand.tensor()->spec.geometry.sizes);
  }
  fail("cannot broadcast {}: counted from the end, sizes must be equal or 1", join(sizes, " with "));
}

}  // namespace

Dims broadcast_sizes(IntArrayRef a, IntArrayRef b) {
  Dims sizes = a;
  if (!broadcast_into(sizes, b))
    fail("cannot broadcast {} with {}: counted from the end, sizes must be equal or 1", a, b);
  return sizes;
}

void check_broadcasts_to(IntArrayRef sizes, IntArrayRef target, std::string_view argument) {
  const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 1; };
  if (sizes.size() > target.size() || !std::equal(sizes.rbegin(), sizes.rend(), target.rbegin(), fits)) {
    fail("'{}' has sizes {}, which do not broadcast to {}", argument, sizes, target);
  }
}

Geometry pointwise_geometry(Operands operands) {
  Geometry geometry;
  const TensorImpl* first = nullptr;
  for (const Operand& operand : operands) {
    if (operand.tensor() == nullptr) continue;
    const Dims& sizes = operand.tensor()->spec.geometry.sizes;
    if (first == nullptr) {
      first = operand.tensor();
      geometry.sizes = sizes;
    } else if (!broadcast_into(geometry.sizes, sizes)) {
      fail_broadcast(operands);
    }
  }
  if (first == nullptr || first->contiguous) [[likely]] {
    geometry.make_contiguous();
  } else {
    Geometry leader = first->spec.geometry;
    while (leader.dim() < geometry.dim()) {
      leader.sizes.insert(0, 1);
      leader.strides.insert(0, 0);
    }
    geometry = Geometry::dense(geometry.sizes, leader.stride_order());
  }
  return geometry;
}

void check_factor(const Scalar& factor, ScalarType result, std::string_view argument) {
  if (factor.is_bool() ? result != kBool : factor.is_floating() && !is_floating(result)) {
    fail("'{}' cannot be {} when the result is {}", argument, factor.is_bool() ? "a bool" : "a float", result);
  }
  check_fits(factor, result, argument);
}

void check_mask(const Tensor& mask, std::string_view argument) {
  if (mask.dtype() != kBool) fail("'{}' must be bool, but is {}", argument, mask.dtype());
}

void check_fits(const Scalar& value, ScalarType type, std::string_view argument) {
  if (!value.fits(type)) fail("'{}' is {}, which {} cannot hold", argument, value, type);
}

TensorSpec holding(TensorSpec spec, Operands operands) {
  if (is_floating(spec.dtype)) return spec;
  for (const Operand& operand : operands) {
    const Scalar* number = operand.number();
    if (number != nullptr && (!number->fits(spec.dtype) || (spec.dtype == kByte && number->to<double>() < 0)))
      fail("{} cannot hold {}", spec.dtype, *number);
  }
  return spec;
}

TensorSpec masked_fill_shape(const Tensor& self, const Tensor& mask, const Scalar& value) {
  check_mask(mask, "mask");
  check_fits(value, self.dtype(), "value");
  return {Geometry::contiguous(broadcast_sizes(self.sizes(), mask.sizes())), self.dtype()};
}

TensorSpec masked_fill_shape(const Tensor& self, const Tensor& mask, const Tensor& value) {
  if (value.dim() != 0) fail("'value' must have no dimensions, but has sizes {}", value.sizes());
  return masked_fill_shape(self, mask, 0);
}

TensorSpec addcdiv_shape(const Tensor& self, const Tensor& dividend, const Tensor& divisor) {
  if (!dividend.is_floating_point() && !divisor.is_floating_point())
    fail("one of 'tensor1' and 'tensor2' must be floating");
  return pointwise(self, dividend, divisor);
}

}  // namespace shunt
