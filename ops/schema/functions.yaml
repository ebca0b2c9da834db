namespace: shunt
includes: [numbers, shunt/ops/autograd/formulas.h, shunt/ops/shapes/pointwise.h]
operators:

- func: sqrt(Tensor self) -> Tensor
  doc: The square root of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: sqrt(self)
  grad: {self: grad / (2 * result)}
  samples: ["f32[2,3](0.5, 4)"]

- func: exp(Tensor self) -> Tensor
  doc: e to the power of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: exp(self)
  grad: {self: grad * result}
  samples: ["f32[2,3]", "i64[3]", "f16[4]"]

- func: log(Tensor self) -> Tensor
  doc: The natural logarithm of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: log(self)
  grad: {self: grad / self}
  samples: ["f32[2,3](0.5, 4)"]

- func: sin(Tensor self) -> Tensor
  doc: The sine of each element, taken in radians.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: sin(self)
  grad: {self: grad * cos(self)}
  samples: ["f32[2,3]"]

- func: cos(Tensor self) -> Tensor
  doc: The cosine of each element, taken in radians.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: cos(self)
  grad: {self: -(grad * sin(self))}
  samples: ["f32[2,3]"]

- func: rsqrt(Tensor self) -> Tensor
  doc: One over the square root of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: 1 / sqrt(self)
  grad:
    self: -0.5 * grad * result * result * result
  samples: ["f32[2,3](0.5, 4)"]

- func: expm1(Tensor self) -> Tensor
  doc: exp(x) - 1 of each element, accurate near 0.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: expm1(self)
  grad:
    self: grad * (result + 1)
  samples: ["f32[2,3]"]

- func: log1p(Tensor self) -> Tensor
  doc: log(1 + x) of each element, accurate near 0.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: log1p(self)
  grad:
    self: grad / (self + 1)
  samples: ["f32[2,3](-0.5, 3)"]

- func: log2(Tensor self) -> Tensor
  doc: The logarithm to base 2 of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: log2(self)
  grad:
    self: grad / (self * std::numbers::ln2)
  samples: ["f32[2,3](0.5, 4)"]

- func: log10(Tensor self) -> Tensor
  doc: The logarithm to base 10 of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: log10(self)
  grad:
    self: grad / (self * std::numbers::ln10)
  samples: ["f32[2,3](0.5, 4)"]

- func: tan(Tensor self) -> Tensor
  doc: The tangent of each element, taken in radians.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: tan(self)
  grad:
    self: grad * (1 + result * result)
  samples: ["f32[2,3](-1, 1)"]

- func: asin(Tensor self) -> Tensor
  doc: The angle whose sine is each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: asin(self)
  grad:
    self: grad * rsqrt(1 - self * self)
  samples: ["f32[2,3](-0.9, 0.9)"]

- func: acos(Tensor self) -> Tensor
  doc: The angle whose cosine is each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: acos(self)
  grad:
    self: -grad * rsqrt(1 - self * self)
  samples: ["f32[2,3](-0.9, 0.9)"]

- func: atan(Tensor self) -> Tensor
  doc: The angle whose tangent is each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: atan(self)
  grad:
    self: grad / (1 + self * self)
  samples: ["f32[2,3]"]

- func: sinh(Tensor self) -> Tensor
  doc: The hyperbolic sine of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: sinh(self)
  grad:
    self: grad * cosh(self)
  samples: ["f32[2,3]"]

- func: cosh(Tensor self) -> Tensor
  doc: The hyperbolic cosine of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: cosh(self)
  grad:
    self: grad * sinh(self)
  samples: ["f32[2,3]"]

- func: asinh(Tensor self) -> Tensor
  doc: The inverse of sinh of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: asinh(self)
  grad:
    self: grad * rsqrt(self * self + 1)
  samples: ["f32[2,3]"]

- func: acosh(Tensor self) -> Tensor
  doc: The inverse of cosh of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: acosh(self)
  grad:
    self: grad * rsqrt(self * self - 1)
  samples: ["f32[2,3](1.5, 4)"]

- func: atanh(Tensor self) -> Tensor
  doc: The inverse of tanh of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: atanh(self)
  grad:
    self: grad / (1 - self * self)
  samples: ["f32[2,3](-0.9, 0.9)"]

- func: erf(Tensor self) -> Tensor
  doc: The error function of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: erf(self)
  grad:
    self: 2 * std::numbers::inv_sqrtpi * grad * exp(-(self * self))
  samples: ["f32[2,3]"]

- func: atan2(Tensor self, Tensor other) -> Tensor
  doc: The angle of the point (other, self), in radians.
  variants: [method, inplace, out]
  shape: pointwise_floating(self, other)
  element: atan2(self, other)
  grad:
    self: grad * other * reciprocal_or_zero(self * self + other * other)
    other: -grad * self * reciprocal_or_zero(self * self + other * other)
  samples: ["f32[2,3], f32[3]"]

- func: pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
  doc: Each element to the power of its exponent.
  variants: [method, inplace=Tensor, out]
  shape: pointwise_numeric(self, exponent)
  element: pow(self, exponent)
  grad:
    self: grad * exponent * pow(self, where(exponent == 0, 1, exponent) - 1)
    exponent: grad * result * log(where((self == 0).logical_and(exponent >= 0), 1, self))
  samples: ["f32[2,3](0.5, 2), f32[3]", "i64[6], i64[6](-1, 3)"]

- func: pow.Scalar(Scalar self, Tensor exponent) -> Tensor
  doc: A number to the power of each element.
  variants: [out]
  shape: pointwise(self, exponent)
  element: pow(self, exponent)
  grad:
    exponent: power_gradient(grad * result, self, exponent)
  samples: ["1.5, f32[2,3]", "2, i64[4](0, 5)"]

- func: pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  doc: Each element to one power.
  variants: [method, inplace=Scalar, out]
  dispatch: {CompositeImplicitAutograd: pow}
  nested: composite
  samples: ["f32[2,3], 2", "f32[3](0.5, 2), 0.5", "f32[3](0.5, 2), -1", "f32[3](0.5, 2), 1.3", "i32[4], 3", "f32[2], 0"]

- func: _pow(Tensor self, Scalar exponent) -> Tensor
  doc: pow, without the shortcuts for particular exponents.
  shape: pointwise(self, exponent)
  element: pow(self, exponent)
  grad:
    self: "exponent.equals(0) ? zeros_like(grad) : grad * exponent * pow(self, exponent.to<double>() - 1)"
  samples: ["f32[2,3](0.5, 2), 1.7"]

- func: _magnitude_pow(Tensor self, Scalar exponent) -> Tensor
  doc: The magnitude of each element to one power, with a gradient of 0 at 0, as norms need.
  shape: pointwise_floating(self)
  element: where(exponent == 0.5, sqrt(abs(self)), pow(abs(self), exponent))
  grad:
    self: grad * exponent * result * reciprocal_or_zero(self)
  samples: ["f32[2,3](0.5, 2), 1.5", "f32[3](-2, -1), 0.5"]

- func: square(Tensor self) -> Tensor
  doc: Each element times itself.
  variants: [method, inplace, out]
  dispatch: {CompositeImplicitAutograd: square}
  nested: composite
  samples: ["f32[2,3]", "bool[3]"]

- func: _square(Tensor self) -> Tensor
  doc: square, in the dtype of self.
  shape: pointwise(self)
  element: self * self
  grad:
    self: grad * 2 * self
  samples: ["f32[2,3]"]
