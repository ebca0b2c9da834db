namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/creation.h]
operators:

- func: copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor
  doc: The elements of src, with the sizes, dtype and device of self.
  variants: [method, inplace]
  shape: copy_shape(self, src)
  overwrites: any
  transfers: true
  dispatch: {CPU: copy}
  nested: pointwise
  grad:
    self: zeros_like(grad)
    src: grad
  samples: ["f32[2,3], f32[3]", "i32[4], f32[4]", "f16[2,2], i64[]"]

- func: clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  doc: A copy on memory of its own.
  variants: [method]
  shape: like(self, std::nullopt, memory_format)
  dispatch:
    CPU: clone
    CompositeImplicitAutogradNestedTensor: clone_nested
  grad: {self: grad}
  samples: ["f32[2,3]", "i8[2,3,2,2], memory_format=channels_last"]

- func: _to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor
  doc: A copy with another dtype, device or memory format.
  shape: like(self, dtype, memory_format)
  transfers: true
  dispatch: {CPU: to_copy}
  nested: pointwise
  grad: {self: grad}
  samples: ["f32[2,3], dtype=float64", "f32[4], dtype=bool", "i64[4], dtype=bfloat16"]

- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  also: to.device(Tensor(a) self, Device device, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  doc: self if it is already as asked, else a copy that is.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: to}
  nested: composite
  samples: ["f32[2,3], float64", "i64[3], int64", "f32[2], 'cpu', float64"]

- func: to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  doc: The same, where what is not named stays as it is.
  dispatch: {CompositeImplicitAutograd: to}
  nested: composite
  samples: ["f32[2,3], dtype=float64", "i64[3]"]

- func: contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)
  doc: self if it is already laid out in that format, else a copy that is.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: contiguous}
  nested: composite
  samples: ["f32[2,3]", "f32[2,3,2,2], memory_format=channels_last"]

- func: fill.Scalar(Tensor self, Scalar value) -> Tensor
  also: fill.Tensor(Tensor self, Tensor value) -> Tensor
  doc: A tensor like self, with one value everywhere.
  variants: [method, inplace]
  shape: fill_shape(self, value)
  overwrites: repeatedly
  dispatch: {CPU: fill}
  nested: pointwise
  grad:
    self: zeros_like(grad)
    value: grad
  samples: ["f32[2,3], 1.5", "bool[3], 1", "f32[2,3], f32[]"]

- func: zero_(Tensor(a!) self) -> Tensor(a!)
  doc: Sets every element to 0.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: zero_}
  nested: composite
  samples: ["f32[2,3]"]

- func: cat(Tensor[] tensors, int dim=0) -> Tensor
  doc: The tensors one after another along a dimension.
  variants: [out]
  shape: cat_shape(tensors, dim)
  dispatch:
    CPU: cat
    CompositeImplicitAutogradNestedTensor: cat_nested
  grad:
    tensors: cat_gradients(grad, shapes_of(tensors), dim)
  samples: ["[f32[2,3], f32[1,3]]", "[f32[2,1], f32[0], f32[2,2]], -1", "[i64[2], f32[3]]"]

- func: _local_scalar_dense(Tensor self) -> Scalar
  doc: The first element, as a number on the host.
  dispatch: {CPU: first_element}
  grad: none
  samples: ["f32[]", "i64[1]"]
