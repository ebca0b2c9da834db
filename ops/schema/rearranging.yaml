namespace: shunt
includes: [shunt/ops/shapes/creation.h]
operators:

- func: type_as(Tensor(a) self, Tensor other) -> Tensor(a)
  doc: self with the dtype and device of other.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: type_as}
  nested: composite
  samples: ["f32[2], f64[1]", "i64[2], i64[]"]

- func: stack(Tensor[] tensors, int dim=0) -> Tensor
  doc: The tensors, all of one size, along a new dimension.
  variants: [out]
  dispatch: {CompositeImplicitAutograd: stack}
  nested: composite
  samples: ["[f32[2,3], f32[2,3]], -1"]

- func: repeat(Tensor self, SymInt[] repeats) -> Tensor
  doc: Copies of self side by side, that many along each dimension.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: repeat}
  samples: ["f32[2,1], [2,1,3]"]

- func: flip(Tensor self, int[] dims) -> Tensor
  doc: A copy with the order reversed along some dimensions.
  variants: [method]
  shape: flip_shape(self, dims)
  dispatch: {CompositeExplicitAutograd: flip, CPU: flip}
  nested: along
  grad:
    self: grad.flip(dims)
  samples: ["f32[2,3,2], [0,-1]"]

- func: roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor
  doc: A copy shifted round along some dimensions, or as one row if none is named.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: roll}
  samples: ["f32[2,3], [1,-4], [0,1]", "f32[2,3], [2]"]

- func: tril(Tensor self, SymInt diagonal=0) -> Tensor
  doc: Each matrix with zeros above a diagonal.
  variants: [method, inplace, out]
  shape: triangle_shape(self)
  dispatch: {CompositeExplicitAutograd: tril, CPU: tril}
  nested: each
  grad:
    self: grad.tril(diagonal)
  samples: ["f32[2,3,4], 1"]

- func: triu(Tensor self, SymInt diagonal=0) -> Tensor
  doc: Each matrix with zeros below a diagonal.
  variants: [method, inplace, out]
  shape: triangle_shape(self)
  dispatch: {CompositeExplicitAutograd: triu, CPU: triu}
  nested: each
  grad:
    self: grad.triu(diagonal)
  samples: ["f32[3,3], -1", "bool[2,3]"]

- func: pad(Tensor self, SymInt[] pad, str mode="constant", float? value=None) -> Tensor
  doc: self with elements added before and after its last dimensions, the last one first. The mode is "constant", "reflect", "replicate" or "circular".
  dispatch: {CompositeImplicitAutograd: pad}
  samples: ["f32[2,3], [1,2]", "f32[1,2,3], [2,1], 'circular'", "f32[1,2,3,3], [1,0,2,1], 'reflect'"]

- func: constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor
  doc: pad with one value. A negative amount cuts.
  dispatch: {CompositeImplicitAutograd: constant_pad_nd}
  nested: each
  samples: ["f32[2,3], [1,-1,0,2], 0.5"]

- func: reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor
  doc: Pads the last dimension with the mirror image, without the edge itself.
  dispatch: {CompositeImplicitAutograd: reflection_pad1d}
  samples: ["f32[1,3], [2,1]"]

- func: reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor
  doc: Pads the last two dimensions with the mirror image, without the edge itself.
  dispatch: {CompositeImplicitAutograd: reflection_pad2d}
  samples: ["f32[1,2,3], [2,1,0,1]"]

- func: reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor
  doc: Pads the last three dimensions with the mirror image, without the edge itself.
  dispatch: {CompositeImplicitAutograd: reflection_pad3d}
  samples: ["f32[1,2,2,3], [2,1,0,1,0,1]"]

- func: replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor
  doc: Pads the last dimension with copies of the edge.
  dispatch: {CompositeImplicitAutograd: replication_pad1d}
  samples: ["f32[1,3], [2,1]"]

- func: replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor
  doc: Pads the last two dimensions with copies of the edge.
  dispatch: {CompositeImplicitAutograd: replication_pad2d}
  samples: ["f32[1,2,3], [2,1,0,1]"]

- func: replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor
  doc: Pads the last three dimensions with copies of the edge.
  dispatch: {CompositeImplicitAutograd: replication_pad3d}
  samples: ["f32[1,2,2,3], [2,1,0,1,0,1]"]

- func: to_padded_tensor(Tensor self, float padding, SymInt[]? output_size=None) -> Tensor
  doc: A dense tensor with each component at the start of its slice, as large as the largest or as asked. A dense one is padded likewise.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: to_padded_tensor
    CompositeImplicitAutogradNestedTensor: to_padded_tensor_nested
  samples: ["f32[2,3], 0.5, [3,4]"]

- func: pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
  doc: Spreads groups of channels over squares of pixels.
  dispatch: {CompositeImplicitAutograd: pixel_shuffle}
  samples: ["f32[1,4,2,3], 2"]

- func: pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
  doc: Gathers squares of pixels into groups of channels.
  dispatch: {CompositeImplicitAutograd: pixel_unshuffle}
  samples: ["f32[1,4,2], 2"]

- func: tile(Tensor self, SymInt[] dims) -> Tensor
  doc: repeat, where the first counts may be left out.
  dispatch: {CompositeImplicitAutograd: tile}
  samples: ["f32[2,3], [2]"]

- func: repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor
  doc: Each slice along a dimension several times in a row, or without one each element.
  dispatch: {CompositeImplicitAutograd: repeat_interleave}
  samples: ["f32[2,3], 2, 0", "i64[2,2], 3"]
