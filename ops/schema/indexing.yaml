namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/indexing.h]
operators:

- func: index.Tensor(Tensor self, Tensor?[] indices) -> Tensor
  doc: The elements at tensors of indices, which broadcast together. A bool tensor selects where it holds, and None takes a whole dimension.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: index}
  samples: ["f32[4,3], [i64[5](-4, 3)]", "f32[3,2], [bool[3]]"]

- func: _index(Tensor self, Tensor?[] indices, bool wraps=True) -> Tensor
  doc: index, with integer indices only. Negative ones count from the end if it wraps, and else are errors.
  shape: index_shape(self, indices)
  transfers: true
  dispatch: {CPU: index}
  grad:
    self: index_gradient(grad, self.sizes(), indices)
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

- func: _index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False, bool wraps=True) -> Tensor
  doc: index_put, with integer indices only.
  variants: [inplace]
  shape: index_put_shape(self, indices, values)
  overwrites: self
  transfers: true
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

- func: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  doc: For each element of index, the element of self at that index along one dimension and at its own position along the others.
  variants: [method, out]
  shape: gather_shape(self, dim, index)
  dispatch: {CPU: gather}
  grad:
    self: zeros(self.sizes(), grad.options()).scatter_add_(dim, index, grad)
  samples: ["f32[2,3], 1, i64[2,2](0, 2)"]

- func: scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  doc: self with the elements of src put where gather would read. Of two puts to one element the later stays.
  variants: [method, inplace, out]
  shape: scatter_shape(self, dim, index, src)
  overwrites: self
  dispatch: {CPU: scatter}
  grad:
    self: grad.scatter(dim, index, 0)
    src: padded_to(grad.gather(dim, index), src.sizes())
  samples: ["f32[3,2], 0, i64[1,2](0, 2), f32[2,3]"]

- func: scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
  doc: self with one value put where gather would read.
  variants: [method, inplace, out]
  dispatch: {CompositeImplicitAutograd: scatter}
  samples: ["f32[2,3], 1, i64[2,2](0, 2), 0.5"]

- func: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  doc: self with the elements of src added where gather would read.
  variants: [method, inplace, out]
  shape: scatter_shape(self, dim, index, src)
  overwrites: self
  dispatch: {CPU: scatter_add}
  grad:
    self: grad
    src: padded_to(grad.gather(dim, index), src.sizes())
  samples: ["f32[2,3], 1, i64[2,2](0, 2), f32[2,2]"]

- func: scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor
  doc: scatter, combining what meets in one element by "sum", "prod", "mean", "amax" or "amin".
  variants: [method, inplace]
  dispatch: {CompositeImplicitAutograd: scatter_reduce}
  samples: ["f32[2,3], 1, i64[2,2](0, 2), f32[2,2], 'mean'", "f32[2,3], 1, i64[2,2](0, 2), f32[2,2], 'amax', False", "i64[2,3], 1, i64[2,2](0, 2), i64[2,2], 'mean', False"]

- func: _scatter_combine(Tensor self, int dim, Tensor index, Tensor src, str reduce) -> Tensor
  doc: scatter_reduce by "prod", "amax" or "amin", with self included.
  shape: scatter_combine_shape(self, dim, index, src, reduce)
  dispatch: {CPU: scatter_combine}
  grad:
    self, src: scatter_combine_gradients(grad, self, dim, index, src, reduce, result)
  samples: ["f32[2,3], 1, i64[2,2](0, 2), f32[2,3], 'prod'", "f32[2,3], 1, i64[2,2](0, 2), f32[2,2], 'amin'"]

- func: index_select(Tensor self, int dim, Tensor index) -> Tensor
  doc: The slices at a vector of indices along a dimension.
  variants: [method, out]
  dispatch: {CompositeImplicitAutograd: index_select}
  samples: ["f32[2,3], 1, i64[4](0, 2)", "f32[], 0, i32[](0, 0)"]

- func: index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
  doc: self with alpha times the slices of source added at a vector of indices along a dimension.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: index_add}
  samples: ["f32[3,2], 0, i64[4](0, 2), f32[4,2], 2"]

- func: index_add_(Tensor(a!) self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor(a!)
  doc: index_add, in place.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: index_add_}
  samples: ["f32[3,2], 0, i64[4](0, 2), f32[4,2], 2"]

- func: index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
  doc: self with the slices of source put at a vector of indices along a dimension.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: index_copy}
  samples: ["f32[2,3], 1, i64[1](0, 2), f32[2,1]"]

- func: index_copy_(Tensor(a!) self, int dim, Tensor index, Tensor source) -> Tensor(a!)
  doc: index_copy, in place.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: index_copy_}
  samples: ["f32[2,3], 1, i64[1](0, 2), f32[2,1]"]

- func: masked_select(Tensor self, Tensor mask) -> Tensor
  doc: A vector of the elements where the mask holds.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: masked_select}
  samples: ["f32[2,3], bool[3]"]

- func: masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
  doc: self with the elements of source, in order, put where the mask holds.
  variants: [method, inplace]
  dispatch: {CompositeImplicitAutograd: masked_scatter}
  samples: ["f32[2,3], bool[3], f32[2,3]"]

- func: one_hot(Tensor self, int num_classes=-1) -> Tensor
  doc: A new last dimension, with 1 at each index and 0 elsewhere. With -1, the greatest index sets its size.
  dispatch: {CompositeImplicitAutograd: one_hot}
  samples: ["i64[2,2](0, 2), 4", "i64[3](0, 2)"]

- func: embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  doc: The rows of weight at the indices. The row padding_idx gets no gradient, and gradients are always dense.
  dispatch:
    CompositeExplicitAutograd: embedding
    CompositeImplicitAutogradNestedTensor: embedding_nested
  grad:
    weight: embedding_dense_backward(grad, indices, weight.size(0), padding_idx, scale_grad_by_freq)
  samples: ["f32[4,2], i64[2,3](0, 3)"]

- func: embedding_dense_backward(Tensor grad_output, Tensor indices, SymInt num_weights, SymInt padding_idx, bool scale_grad_by_freq) -> Tensor
  doc: The gradient of embedding.
  dispatch: {CompositeImplicitAutograd: embedding_dense_backward}
  samples: ["f32[5,2], i64[5](0, 2), 3, 1, True"]

- func: _embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)
  doc: The sum (mode 0), mean (1) or greatest (2) of the rows in each bag; then each index's bag, each bag's size, and in mode 2 the rows that won.
  dispatch: {CompositeImplicitAutograd: embedding_bag}
  samples: ["f32[4,2], i64[5](0, 3), i64[1](0, 0), per_sample_weights=f32[5]", "f32[4,2], i64[5](0, 3), i64[2](0, 0), mode=1", "f32[4,2], i64[5](0, 3), i64[2](0, 0), mode=2"]
