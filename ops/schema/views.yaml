namespace: shunt
includes: [shunt/ops/shapes/views.h]
operators:

# Views that have each element once.

- func: view(Tensor(a) self, SymInt[] size) -> Tensor(a)
  doc: The same elements in other sizes, of which one may be -1. The strides must allow it.
  variants: [method]
  view: resized_view(self, size)
  reads: strides
  dispatch: {CompositeImplicitAutogradNestedTensor: view_nested}
  samples: ["f32[2,6], [3,-1]", "f32[], [1,1]"]

- func: _unsafe_view(Tensor(a) self, SymInt[] size) -> Tensor(a)
  doc: As view, but autograd does not tie the result to self. It is for temporaries that nobody else holds.
  view: resized_view(self, size)
  reads: strides
  tracked: false
  dispatch: {CompositeImplicitAutogradNestedTensor: unsafe_view_nested}
  samples: ["f32[2,6], [4,3]"]

- func: view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)
  doc: The same bytes as elements of another dtype.
  variants: [method]
  view: retyped_view(self, dtype)
  reads: strides
  tracked: false
  grad: none
  samples: ["i32[2,4], int16", "u8[2,4], int32"]

- func: alias(Tensor(a) self) -> Tensor(a)
  doc: A view of all of self.
  variants: [method]
  view: self
  dispatch: {CompositeImplicitAutogradNestedTensor: alias_nested}
  samples: ["f32[2,3]"]

- func: detach(Tensor(a) self) -> Tensor(a)
  doc: The same memory without history.
  variants: [method]
  view: self
  tracked: false
  dispatch: {CompositeImplicitAutogradNestedTensor: detach_nested}
  grad: none
  samples: ["f32[2,3]"]

- func: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  doc: self with two dimensions swapped.
  variants: [method, inplace=]
  view: transposed_view(self, dim0, dim1)
  dispatch: {CompositeImplicitAutogradNestedTensor: transpose_nested}
  samples: ["f32[2,3,4], 0, -1", "f32[], 0, 0"]

- func: t(Tensor(a) self) -> Tensor(a)
  doc: The transpose of a matrix. A vector or a number stays as it is.
  variants: [method, inplace]
  view: matrix_transposed_view(self)
  samples: ["f32[2,3]", "f32[3]"]

- func: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  doc: self with its dimensions in the given order.
  variants: [method]
  view: permuted_view(self, dims)
  dispatch: {CompositeImplicitAutogradNestedTensor: permute_nested}
  samples: ["f32[2,3,4], [2,0,1]"]

- func: squeeze(Tensor(a) self) -> Tensor(a)
  doc: self without its dimensions of size 1.
  variants: [method, inplace]
  view: squeezed_view(self)
  dispatch: {CompositeImplicitAutogradNestedTensor: squeeze_nested}
  samples: ["f32[1,3,1]"]

- func: squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
  also: squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)
  doc: self without those of the given dimensions that have size 1.
  variants: [method, inplace]
  view: squeezed_view(self, dim)
  dispatch: {CompositeImplicitAutogradNestedTensor: squeeze_nested}
  samples: ["f32[1,3,1], -1", "f32[1,3,1], [0,1]"]

- func: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
  doc: self with a new dimension of size 1.
  variants: [method, inplace]
  view: unsqueezed_view(self, dim)
  dispatch: {CompositeImplicitAutogradNestedTensor: unsqueeze_nested}
  samples: ["f32[2,3], 1"]

# Views that leave elements out or repeat them. Only a scatter can undo these.

- func: select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
  doc: The slice at one index, without that dimension.
  variants: [method, scatter]
  view: selected_view(self, dim, index)
  dispatch: {CompositeImplicitAutogradNestedTensor: select_nested}
  samples: ["f32[2,3,4], 1, -1"]

- func: slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
  doc: Every step-th slice from start up to but without end.
  variants: [method, scatter]
  view: sliced_view(self, dim, start, end, step)
  dispatch: {CompositeImplicitAutogradNestedTensor: slice_nested}
  samples: ["f32[2,7], 1, 1, -1, 2", "f32[3], 0, 2, 1"]

- func: expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
  doc: self repeated along new dimensions and those of size 1, without a copy. A size of -1 stays as it is.
  variants: [method, scatter]
  view: expanded_view(self, size)
  samples: ["f32[3,1], [2,-1,4]", "f32[2,1], [2,0]"]

- func: diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
  doc: A diagonal of two dimensions, as a new last dimension.
  variants: [method, scatter]
  view: diagonal_view(self, offset, dim1, dim2)
  samples: ["f32[3,4], 1", "f32[3,2,4], -1, 2, 0"]

- func: unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
  doc: The windows of one size along a dimension, a step apart, each as a new last dimension.
  variants: [method, scatter]
  view: unfolded_view(self, dimension, size, step)
  samples: ["f32[2,7], 1, 2, 3", "f32[6], 0, 3, 1"]

- func: as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a)
  doc: Any window on the storage of self.
  variants: [method, scatter]
  view: strided_view(self, size, stride, storage_offset)
  reads: storage
  samples: ["f32[3,4], [2,2], [1,5], 2", "f32[6], [3,3], [1,1]"]

# Views made of those above.

- func: reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
  doc: The same elements in other sizes; a view where the strides allow one, else a copy.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: reshape
    CompositeImplicitAutogradNestedTensor: reshape_nested
  samples: ["f32[2,6], [3,-1]"]

- func: _reshape_copy(Tensor self, SymInt[] size) -> Tensor
  doc: What a traced graph has for `reshape`. It is a copy whatever the strides, which an executor may skip.
  shape: reshaped_copy_shape(self.spec(), size)
  dispatch: {CompositeExplicitAutogradNonFunctional: reshape_copy}
  grad:
    self: grad.reshape(self.sizes())
  samples: ["f32[2,3], [3,2]", "f32[2,1,2], [-1]"]

- func: flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
  doc: self with a run of dimensions merged into one, as reshape would give it.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: flatten
    CompositeImplicitAutogradNestedTensor: flatten_nested
  samples: ["f32[2,3,4], 1", "f32[]"]

- func: narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)
  doc: A run of slices, which must lie inside the dimension.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: narrow
    CompositeImplicitAutogradNestedTensor: narrow_nested
  samples: ["f32[2,5], 1, -3, 2"]

- func: split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
  doc: Views of one length along a dimension; the last may be shorter.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: split}
  nested: composite
  samples: ["f32[5,2], 2"]

- func: split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
  also: split.sizes(Tensor(a -> *) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]
  doc: Views of the given lengths, which add up to the dimension.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: split_with_sizes}
  nested: composite
  samples: ["f32[2,5], [1,0,4], 1"]

- func: chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]
  doc: At most that many views of one length along a dimension; the last may be shorter.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: chunk}
  nested: composite
  samples: ["f32[2,5], 3, 1"]

- func: unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
  doc: Every slice along a dimension, without that dimension.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: unbind}
  nested: composite
  samples: ["f32[3,2]"]

- func: narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor
  doc: A copy of what narrow gives.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: narrow_copy}
  samples: ["f32[2,5], 1, 1, 2"]

- func: split_copy.Tensor(Tensor self, SymInt split_size, int dim=0) -> Tensor[]
  doc: Copies of what split gives.
  dispatch: {CompositeImplicitAutograd: split_copy}
  nested: composite
  samples: ["f32[5,2], 2"]

- func: split_with_sizes_copy(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]
  doc: Copies of what split_with_sizes gives.
  dispatch: {CompositeImplicitAutograd: split_with_sizes_copy}
  nested: composite
  samples: ["f32[2,5], [1,4], 1"]

- func: unbind_copy.int(Tensor self, int dim=0) -> Tensor[]
  doc: Copies of what unbind gives.
  dispatch: {CompositeImplicitAutograd: unbind_copy}
  nested: composite
  samples: ["f32[3,2], 1"]

- func: view_as(Tensor(a) self, Tensor other) -> Tensor(a)
  doc: view, with the sizes of other.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: view_as
    CompositeImplicitAutogradNestedTensor: view_as_nested
  samples: ["f32[2,3], f32[6]"]

- func: reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)
  doc: reshape, with the sizes of other.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: reshape_as
    CompositeImplicitAutogradNestedTensor: reshape_as_nested
  samples: ["f32[2,3], f32[6]"]

- func: expand_as(Tensor(a) self, Tensor other) -> Tensor(a)
  doc: expand, with the sizes of other.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: expand_as}
  samples: ["f32[3], f32[2,3]"]

- func: unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)
  doc: self with one dimension divided into several, of which one size may be -1.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: unflatten
    CompositeImplicitAutogradNestedTensor: unflatten_nested
  samples: ["f32[2,6], 1, [-1,2]"]

- func: movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)
  also: movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)
  doc: self with some dimensions moved, and the others in their order.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: movedim}
  nested: composite
  samples: ["f32[2,3,4], [0,1], [2,0]", "f32[2,3,4], -1, 0"]

- func: numpy_T(Tensor(a) self) -> Tensor(a)
  doc: A view with the dimensions in reverse order.
  dispatch: {CompositeImplicitAutograd: reversed_dimensions}
  samples: ["f32[2,3]"]

- func: mT(Tensor(a) self) -> Tensor(a)
  doc: A view with the last two dimensions exchanged.
  dispatch: {CompositeImplicitAutograd: transposed_matrices}
  samples: ["f32[2,3,2]"]

- func: broadcast_tensors(Tensor(a)[] tensors) -> Tensor(a)[]
  doc: Views of the tensors, in the sizes that they broadcast to.
  dispatch: {CompositeImplicitAutograd: broadcast_tensors}
  samples: ["[f32[2,1], f32[3]]"]

- func: meshgrid.indexing(Tensor(a)[] tensors, *, str indexing) -> Tensor(a)[]
  doc: For each vector, a grid on which it runs along its own dimension. With xy, the first two are exchanged.
  dispatch: {CompositeImplicitAutograd: meshgrid}
  samples: ["[f32[2], f32[3]], indexing='xy'"]
