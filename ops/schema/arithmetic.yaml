namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/pointwise.h]
operators:

- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  also: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  doc: The sum self + alpha * other.
  variants: [method, inplace, out]
  shape: scaled_sum(self, other, alpha)
  element: self + alpha * other
  grad:
    self: grad
    other: scaled(grad, alpha)
  samples: ["f32[2,3], f32[3]", "f32[4], f32[], alpha=2", "i64[3], i32[3]", "bool[3], bool[3]", "f32[2,3], 1.5", "i32[4], 2, 3"]

- func: sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  also: sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  doc: The difference self - alpha * other.
  variants: [method, inplace, out]
  shape: scaled_difference(self, other, alpha)
  element: self - alpha * other
  grad:
    self: grad
    other: scaled(grad, -alpha)
  samples: ["f32[2,3], f32[2,1], alpha=0.5", "u8[5], u8[5]", "f32[2,3], 1.5"]

- func: rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  also: rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  doc: The difference other - alpha * self.
  shape: scaled_difference(self, other, alpha)
  element: other - alpha * self
  grad:
    self: scaled(grad, -alpha)
    other: grad
  samples: ["f32[2,3], f32[3], alpha=2", "f32[4], 1"]

- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
  also: mul.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The product of each pair of elements.
  variants: [method, inplace, out]
  shape: pointwise(self, other)
  element: self * other
  grad:
    self: grad * other
    other: grad * self
  samples: ["f32[2,3], f32[3]", "i64[3], i64[3]", "bf16[5], bf16[5]", "f32[2,3], -2.5", "i16[4], 3"]

- func: div.Tensor(Tensor self, Tensor other) -> Tensor
  also: div.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The quotient of each pair of elements, as a float even for integers.
  variants: [method, inplace, out]
  shape: pointwise_floating(self, other)
  element: self / other
  grad:
    self: grad / other
    other: -grad * (self / other / other)
  samples: ["f32[2,3], f32[3](0.5, 2)", "i64[3], i64[3](1, 4)", "f32[2,3], 4"]

- func: neg(Tensor self) -> Tensor
  doc: Each element with its sign changed.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self)
  element: -self
  grad: {self: -grad}
  samples: ["f32[2,3]", "i32[4]"]

- func: reciprocal(Tensor self) -> Tensor
  doc: One over each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: 1 / self
  grad: {self: -grad * (result * result)}
  samples: ["f32[2,3](0.5, 2)"]

- func: abs(Tensor self) -> Tensor
  doc: The magnitude of each element.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self)
  element: abs(self)
  grad:
    self: grad * sign(self)
  samples: ["f32[2,3]", "i32[4]"]

- func: sign(Tensor self) -> Tensor
  doc: 1 for each positive element, -1 for each negative one, and else 0.
  variants: [method, inplace, out]
  shape: pointwise(self)
  element: where(self > 0, 1, where(self < 0, -1, 0))
  grad:
    self: zeros_like(grad)
  samples: ["f32[2,3]", "i64[4]"]

- func: floor(Tensor self) -> Tensor
  doc: Each element rounded down.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self)
  element: floor(self)
  grad:
    self: zeros_like(grad)
  samples: ["f32[2,3]", "i64[3]"]

- func: ceil(Tensor self) -> Tensor
  doc: Each element rounded up.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self)
  element: ceil(self)
  grad:
    self: zeros_like(grad)
  samples: ["f32[2,3]", "i64[3]"]

- func: trunc(Tensor self) -> Tensor
  doc: Each element rounded towards 0.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self)
  element: trunc(self)
  grad:
    self: zeros_like(grad)
  samples: ["f32[2,3]", "i64[3]"]

- func: round(Tensor self) -> Tensor
  doc: Each element rounded to the nearest whole number, and ties to the even one.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self)
  element: round(self)
  grad:
    self: zeros_like(grad)
  samples: ["f32[2,3]", "i64[3]"]

- func: addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  doc: self + value * tensor1 * tensor2.
  variants: [method, inplace, out]
  shape: holding(pointwise(self, tensor1, tensor2), {value})
  element: self + value * tensor1 * tensor2
  grad:
    self: grad
    tensor1: scaled(grad * tensor2, value)
    tensor2: scaled(grad * tensor1, value)
  samples: ["f32[2,3], f32[3], f32[2,1], value=0.5", "i64[3], i64[3], i64[3]"]

- func: addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  doc: self + value * tensor1 / tensor2.
  variants: [method, inplace, out]
  shape: addcdiv_shape(self, tensor1, tensor2)
  element: self + value * tensor1 / tensor2
  grad:
    self: grad
    tensor1: scaled(grad / tensor2, value)
    tensor2: scaled(grad * tensor1 / tensor2 / tensor2, -value)
  samples: ["f32[2,3], f32[3], f32[2,1](1, 2), value=0.5"]

- func: lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor
  also: lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor
  doc: The point that lies a fraction of the way from self to end.
  variants: [method, inplace, out]
  shape: only_floating(pointwise(self, end, weight))
  element: where(abs(weight) < 0.5, self + weight * (end - self), end - (end - self) * (1 - weight))
  grad:
    self: grad - grad * weight
    end: grad * weight
    weight: grad * (end - self)
  samples: ["f32[2,3], f32[3], f32[2,3](0, 1)", "f32[3], f32[3], 0.25"]

# An integer division by zero stops the kernel, so the in-place forms of these compute aside.

- func: fmod.Tensor(Tensor self, Tensor other) -> Tensor
  also: fmod.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The remainder of dividing, with the sign of self.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self, other)
  element: fmod(self, other)
  overwrites: nothing
  grad:
    self: grad
    other: -grad * _trunc_divide(self, other)
  samples: ["f32[2,3], f32[3](0.5, 1)", "i64[6], i64[6](-3, -1)", "f32[4], -0.7", "i32[5], 3"]

- func: remainder.Tensor(Tensor self, Tensor other) -> Tensor
  also: remainder.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The remainder of dividing, with the sign of other.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self, other)
  element: remainder(self, other)
  overwrites: nothing
  grad:
    self: grad
    other: -grad * floor_divide(self, other)
  samples: ["f32[2,3], f32[3](0.5, 1)", "i64[6], i64[6](-3, -1)", "f32[4], -0.7", "i32[5], 3"]

- func: floor_divide(Tensor self, Tensor other) -> Tensor
  also: floor_divide.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The quotient, rounded down.
  variants: [method, inplace=Tensor, out]
  shape: pointwise_numeric(self, other)
  element: floor_divide(self, other)
  overwrites: nothing
  grad:
    self: zeros_like(grad)
    other: zeros_like(grad)
  samples: ["f32[2,3], f32[3](0.5, 1)", "i64[6], i64[6](-3, -1)", "f32[4], -0.7", "i32[5], 3"]

- func: _trunc_divide.Tensor(Tensor self, Tensor other) -> Tensor
  also: _trunc_divide.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The quotient, rounded towards 0.
  shape: pointwise_numeric(self, other)
  element: trunc_divide(self, other)
  grad:
    self: zeros_like(grad)
    other: zeros_like(grad)
  samples: ["f32[2,3], f32[3](0.5, 1)", "i64[6], i64[6](-3, -1)", "f32[4], -0.7", "i32[5], 3"]

- func: div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
  also: div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
  doc: The quotient, rounded as "floor" or "trunc" says, or not at all.
  variants: [method, inplace, out=out_mode]
  dispatch: {CompositeImplicitAutograd: div}
  nested: composite
  samples: ["f32[2,3], f32[3](0.5, 1), None", "i64[6], i64[6](1, 3), 'floor'", "i64[6], -2, 'trunc'"]

- func: bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor
  also: bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The bits that are set in both.
  variants: [method, inplace, out=Tensor_out]
  shape: only_integral(pointwise(self, other))
  element: self & other
  samples: ["i32[2,3], i32[3]", "bool[4], bool[4]", "u8[4], 6"]

- func: bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor
  also: bitwise_or.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The bits that are set in either.
  variants: [method, inplace, out=Tensor_out]
  shape: only_integral(pointwise(self, other))
  element: self | other
  samples: ["i32[2,3], i32[3]", "bool[4], bool[4]", "u8[4], 6"]

- func: bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor
  also: bitwise_xor.Scalar(Tensor self, Scalar other) -> Tensor
  doc: The bits that are set in just one.
  variants: [method, inplace, out=Tensor_out]
  shape: only_integral(pointwise(self, other))
  element: self ^ other
  samples: ["i32[2,3], i32[3]", "bool[4], bool[4]", "u8[4], 6"]

- func: bitwise_not(Tensor self) -> Tensor
  doc: Each element with every bit flipped.
  variants: [method, inplace, out]
  dispatch: {CompositeImplicitAutograd: bitwise_not}
  nested: composite
  samples: ["i32[4]", "bool[4]", "u8[3]"]
