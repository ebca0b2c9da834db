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
