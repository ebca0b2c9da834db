namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/reductions.h]
operators:

- func: cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  doc: The running sum along a dimension.
  variants: [method, inplace, out]
  shape: scan_shape(self, dim, dtype)
  dispatch: {CPU: cumsum}
  nested: along
  grad:
    self: grad.flip(dim).cumsum(dim).flip(dim)
  samples: ["f32[2,5], 1", "bool[3,2], 0", "f32[], 0"]

- func: cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  doc: The running product along a dimension.
  variants: [method, inplace, out]
  dispatch: {CompositeImplicitAutograd: cumprod}
  nested: along
  samples: ["f32[2,4], 1", "i32[3,2], 0"]

- func: _recurrence(Tensor factors, Tensor terms, int dim) -> Tensor
  doc: y[i] = factors[i] * y[i - 1] + terms[i] along a dimension, with y[0] = terms[0].
  shape: recurrence_shape(factors, terms, dim)
  dispatch: {CPU: recurrence}
  grad:
    factors, terms: recurrence_gradients(grad, factors, result, dim)
  samples: ["f32[2,4], f32[2,4], 1"]

- func: topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
  doc: The k greatest or least elements along a dimension, in order, and their indices. Equal ones keep their order, and NaN is the greatest.
  variants: [method, out=values]
  shape: topk_shape(self, k, dim)
  dispatch: {CPU: topk}
  nested: along
  grad:
    self: zeros(self.sizes(), grad.options()).scatter_(dim, result1, grad)
  samples: ["f32[2,5], 2", "i64[4,2], 3, 0, False"]

- func: sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  also: sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  doc: The elements in order along a dimension, and their indices. It is always stable.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: sort}
  nested: along
  samples: ["f32[2,5]", "i32[4,2], stable=True, dim=0, descending=True"]

- func: argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor
  also: argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor
  doc: The indices that sort gives.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: argsort}
  nested: along
  samples: ["f32[2,5]", "bool[4], stable=True"]

- func: diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  doc: The differences of neighbours along a dimension, taken n times.
  dispatch: {CompositeImplicitAutograd: diff}
  samples: ["f32[2,4], 2", "bool[3], prepend=bool[1]"]
