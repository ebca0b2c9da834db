namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/pointwise.h]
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

- func: masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor
  doc: self, with the only element of value where the mask holds.
  variants: [method, inplace, out=Tensor_out]
  shape: masked_fill_shape(self, mask, value)
  element: where(mask != 0, value, self)
  grad:
    self: grad.masked_fill(mask, 0)
    value: where(mask, grad, 0)
  samples: ["f32[2,3], bool[3], f32[]"]

- func: logical_and(Tensor self, Tensor other) -> Tensor
  doc: Where both are not 0.
  variants: [method, inplace, out]
  shape: pointwise_bool(self, other)
  element: self != 0 && other != 0
  grad: none
  samples: ["bool[2,3], bool[3]", "f32[4], i64[4]"]

- func: logical_or(Tensor self, Tensor other) -> Tensor
  doc: Where either is not 0.
  variants: [method, inplace, out]
  shape: pointwise_bool(self, other)
  element: self != 0 || other != 0
  grad: none
  samples: ["bool[2,3], bool[3]", "f32[4], i64[4]"]

- func: logical_xor(Tensor self, Tensor other) -> Tensor
  doc: Where just one is not 0.
  variants: [method, inplace, out]
  shape: pointwise_bool(self, other)
  element: (self != 0) != (other != 0)
  grad: none
  samples: ["bool[2,3], bool[3]", "f32[4], i64[4]"]

- func: logical_not(Tensor self) -> Tensor
  doc: Where self is 0.
  variants: [method, inplace, out]
  shape: pointwise_bool(self)
  element: self == 0
  grad: none
  samples: ["bool[4]", "i64[5]"]

- func: isnan(Tensor self) -> Tensor
  doc: Where self is NaN.
  variants: [method]
  shape: pointwise_bool(self)
  element: isnan(self)
  grad: none
  samples: ["f32[4]", "i64[2]"]

- func: isinf(Tensor self) -> Tensor
  doc: Where self is infinite.
  variants: [method]
  shape: pointwise_bool(self)
  element: isinf(self)
  grad: none
  samples: ["f32[4]", "i64[2]"]

- func: isfinite(Tensor self) -> Tensor
  doc: Where self is neither infinite nor NaN.
  variants: [method]
  shape: pointwise_bool(self)
  element: "!isnan(self) && !isinf(self)"
  grad: none
  samples: ["f32[4]", "i64[2]"]

- func: maximum(Tensor self, Tensor other) -> Tensor
  doc: The greater of each pair, or NaN if either is. At a tie both share the gradient.
  variants: [method, out]
  shape: pointwise(self, other)
  element: maximum(self, other)
  grad:
    self: halved_at_ties(grad, self, other).masked_fill(self < other, 0)
    other: halved_at_ties(grad, self, other).masked_fill(self > other, 0)
  samples: ["f32[2,3], f32[3]", "i64[4], i64[4]"]

- func: max.other(Tensor self, Tensor other) -> Tensor
  doc: The same as maximum.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: max}
  nested: composite
  samples: ["f32[2,3], f32[3]"]

- func: minimum(Tensor self, Tensor other) -> Tensor
  doc: The lesser of each pair, or NaN if either is. At a tie both share the gradient.
  variants: [method, out]
  shape: pointwise(self, other)
  element: minimum(self, other)
  grad:
    self: halved_at_ties(grad, self, other).masked_fill(self > other, 0)
    other: halved_at_ties(grad, self, other).masked_fill(self < other, 0)
  samples: ["f32[2,3], f32[3]", "i64[4], i64[4]"]

- func: min.other(Tensor self, Tensor other) -> Tensor
  doc: The same as minimum.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: min}
  nested: composite
  samples: ["f32[2,3], f32[3]"]

- func: clamp_min(Tensor self, Scalar min) -> Tensor
  doc: Each element raised to at least a bound. At the bound the gradient is 0.
  variants: [method, inplace]
  shape: holding(pointwise(self, min), {min})
  element: maximum(self, min)
  grad:
    self: where(self > min, grad, 0)
  samples: ["f32[2,3], 0.5", "i64[4], 1"]

- func: clamp_min.Tensor(Tensor self, Tensor min) -> Tensor
  doc: The same as maximum.
  variants: [method, inplace]
  dispatch: {CompositeImplicitAutograd: max}
  samples: ["f32[2,3], f32[3]"]

- func: clamp_max(Tensor self, Scalar max) -> Tensor
  doc: Each element lowered to at most a bound. At the bound the gradient is 0.
  variants: [method, inplace]
  shape: holding(pointwise(self, max), {max})
  element: minimum(self, max)
  grad:
    self: where(self < max, grad, 0)
  samples: ["f32[2,3], 0.5", "i64[4], 1"]

- func: clamp_max.Tensor(Tensor self, Tensor max) -> Tensor
  doc: The same as minimum.
  variants: [method, inplace]
  dispatch: {CompositeImplicitAutograd: min}
  samples: ["f32[2,3], f32[3]"]

- func: clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
  also: clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor
  doc: Each element raised to at least min, and then lowered to at most max.
  variants: [method, inplace]
  dispatch: {CompositeImplicitAutograd: clamp}
  nested: composite
  samples: ["f32[2,3], -0.5, 1", "i64[4], max=2", "f32[2,3], f32[3], f32[2,1]", "f32[3], f32[]"]

- func: _clamp(Tensor self, Scalar min, Scalar max) -> Tensor
  doc: clamp with both bounds, in one pass.
  shape: holding(pointwise(self, min, max), {min, max})
  element: minimum(maximum(self, min), max)
  grad:
    self: where((self > min).logical_and(self < max), grad, 0)
  samples: ["f32[2,3], -0.5, 1"]

- func: nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  doc: self with numbers for NaN and the infinities; unless given, 0 and the greatest and least of the dtype.
  variants: [method, inplace, out]
  dispatch: {CompositeImplicitAutograd: nan_to_num}
  nested: composite
  samples: ["f32[4]", "i64[3], 1."]

- func: _nan_to_num(Tensor self, Scalar nan, Scalar posinf, Scalar neginf) -> Tensor
  doc: nan_to_num with all three numbers given.
  shape: only_floating(pointwise(self))
  element: where(isnan(self), nan, where(isinf(self), where(self > 0, posinf, neginf), self))
  grad:
    self: where(isfinite(self), grad, 0)
  samples: ["f32[4], 0, 1, -1"]

- func: equal(Tensor self, Tensor other) -> bool
  doc: Whether both have the same sizes and elements.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: equal
    CPU: equal
    CompositeImplicitAutogradNestedTensor: equal_nested
  samples: ["f32[2], f32[2]", "i64[2], i64[3]"]

- func: allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> bool
  doc: Whether every element is within atol + rtol * |other| of its counterpart.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: allclose}
  nested: composite
  samples: ["f32[2,3], f32[3]", "f32[2], f32[2], 1., 5."]
