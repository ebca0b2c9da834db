namespace: shunt
includes: [shunt/ops/shapes/pointwise.h]
operators:

- func: eq.Tensor(Tensor self, Tensor other) -> Tensor
  also: eq.Scalar(Tensor self, Scalar other) -> Tensor
  doc: Where self equals other.
  variants: [method, inplace, out=Tensor_out]
  shape: pointwise_bool(self, other)
  element: self == other
  grad: none
  samples: ["f32[2,3], f32[3]", "i64[6], i32[6]", "i64[6], 1", "f32[4], 0.5"]

- func: ne.Tensor(Tensor self, Tensor other) -> Tensor
  also: ne.Scalar(Tensor self, Scalar other) -> Tensor
  doc: Where self differs from other.
  variants: [method, inplace, out=Tensor_out]
  shape: pointwise_bool(self, other)
  element: self != other
  grad: none
  samples: ["f32[2,3], f32[3]", "i64[6], i32[6]", "i64[6], 1", "f32[4], 0.5"]

- func: lt.Tensor(Tensor self, Tensor other) -> Tensor
  also: lt.Scalar(Tensor self, Scalar other) -> Tensor
  doc: Where self is less than other.
  variants: [method, inplace, out=Tensor_out]
  shape: pointwise_bool(self, other)
  element: self < other
  grad: none
  samples: ["f32[2,3], f32[3]", "i64[6], i32[6]", "i64[6], 1", "f32[4], 0.5"]

- func: le.Tensor(Tensor self, Tensor other) -> Tensor
  also: le.Scalar(Tensor self, Scalar other) -> Tensor
  doc: Where self is at most other.
  variants: [method, inplace, out=Tensor_out]
  shape: pointwise_bool(self, other)
  element: self <= other
  grad: none
  samples: ["f32[2,3], f32[3]", "i64[6], i32[6]", "i64[6], 1", "f32[4], 0.5"]

- func: gt.Tensor(Tensor self, Tensor other) -> Tensor
  also: gt.Scalar(Tensor self, Scalar other) -> Tensor
  doc: Where self is greater than other.
  variants: [method, inplace, out=Tensor_out]
  shape: pointwise_bool(self, other)
  element: self > other
  grad: none
  samples: ["f32[2,3], f32[3]", "i64[6], i32[6]", "i64[6], 1", "f32[4], 0.5"]

- func: ge.Tensor(Tensor self, Tensor other) -> Tensor
  also: ge.Scalar(Tensor self, Scalar other) -> Tensor
  doc: Where self is at least other.
  variants: [method, inplace, out=Tensor_out]
  shape: pointwise_bool(self, other)
  element: self >= other
  grad: none
  samples: ["f32[2,3], f32[3]", "i64[6], i32[6]", "i64[6], 1", "f32[4], 0.5"]

- func: where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
  also:
  - where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
  - where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
  doc: self where the condition holds, and other elsewhere.
  variants: [method, out]
  shape: where_shape(condition, self, other)
  element: where(condition != 0, self, other)
  grad:
    self: where(condition, grad, 0)
    other: where(condition, 0, grad)
  samples: ["bool[2,3], f32[2,3], f32[3]", "bool[4], i64[4], f32[]", "bool[4], 1, f32[4]", "bool[4], f32[4], 0.5"]

- func: masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor
  doc: self, with the value where the mask holds.
  variants: [method, inplace, out]
  shape: masked_fill_shape(self, mask, value)
  element: where(mask != 0, value, self)
  grad:
    self: grad.masked_fill(mask, 0)
  samples: ["f32[2,3], bool[3], 2.5", "i64[4], bool[4], 7"]
