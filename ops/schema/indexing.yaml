namespace: shunt
includes: [shunt/ops/shapes/indexing.h]
operators:

- func: index.Tensor(Tensor self, Tensor?[] indices) -> Tensor
  doc: The elements at tensors of indices, which broadcast together. A bool tensor selects where it holds, and None takes a whole dimension.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: index}
  samples: ["f32[4,3], [i64[5](-4, 3)]", "f32[3,2], [bool[3]]"]

- func: _index(Tensor self, Tensor?[] indices) -> Tensor
  doc: index, with integer indices only.
  shape: index_shape(self, indices)
  dispatch: {CPU: index}
  grad:
    self: _index_put(zeros(self.sizes(), grad.options()), indices, grad, true)
  samples: ["f32[3,4], [None, i64[2,2](0, 3)]", "i8[3,2,4], [i64[2](0, 2), None, i32[2](0, 3)]"]

- func: index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
  doc: self with the values put, or added, at the elements that index would select. Of two puts to one element the later stays.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: index_put}
  samples: ["f32[4,3], [i64[5](0, 3)], f32[3], True", "f32[4], [bool[4]], f32[]"]

- func: index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor(a!)
  doc: index_put, in place.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: index_put_}
  samples: ["f32[4,3], [None, i64[1](0, 2)], f32[4,1]"]

- func: _index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
  doc: index_put, with integer indices only.
  variants: [inplace]
  shape: index_put_shape(self, indices, values)
  overwrites: self
  dispatch: {CPU: index_put}
  grad:
    self: "accumulate ? grad : _index_put(grad, indices, zeros({}, grad.options()))"
    values: _index(grad, indices)
  samples: ["f32[4,3], [i64[5](0, 3)], f32[5,3], True", "f32[3,4], [None, i64[1](0, 3)], f32[]"]

- func: nonzero(Tensor self) -> Tensor
  doc: A row of indices for each element that is not 0, in row-major order.
  variants: [method]
  dispatch: {CPU: nonzero}
  samples: ["bool[3,4]", "i64[5]"]
