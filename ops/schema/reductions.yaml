namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/reductions.h]
operators:

- func: sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The sum over some dimensions, or over all if none is named.
  variants: [method, out=IntList_out]
  shape: sum_shape(self, dim, keepdim, dtype)
  dispatch:
    CPU: sum
    CompositeImplicitAutogradNestedTensor: sum_nested
    NestedTensorCPU: sum_nested
  grad:
    self: spread(grad, self.sizes(), dim, keepdim)
    AutogradNestedTensor:
      self: spread_nested(grad, shapes_of(self), dim, keepdim)
  samples: ["f32[2,3,4], [1]", "f32[2,3,4], [0,2], True", "bool[2,5], [-1]", "f32[0,2], [0]", "f16[3,4], None, dtype=float32"]

- func: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  doc: The sum of all elements.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: sum}
  nested: composite
  samples: ["f32[2,3]", "i32[4]"]

- func: sum_to_size(Tensor(a) self, SymInt[] size) -> Tensor(a)
  doc: The sum over the dimensions along which those sizes would broadcast to self; self if there are none.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: sum_to_size
    CompositeImplicitAutogradNestedTensor: sum_to_size_nested
  samples: ["f32[2,3,4], [3,1]"]

- func: mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  also: mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
  doc: The mean over some dimensions, or over all if none is named.
  variants: [method]
  dispatch:
    CompositeImplicitAutograd: mean
    CompositeImplicitAutogradNestedTensor: mean_nested
  samples: ["f32[2,3,4], [0,2]", "i64[4], [0], dtype=float64", "f32[2,3]"]

- func: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  doc: The index of the first greatest element along a dimension, or among all in row-major order. NaN is the greatest.
  variants: [method, out]
  shape: arg_extreme_shape(self, dim, keepdim)
  dispatch: {CPU: argmax}
  nested: along
  samples: ["f32[3,4], 1", "i64[3,4], 0, True", "f32[2,3]"]

- func: softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  doc: The exponentials, scaled to add up to 1 along a dimension.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: softmax}
  nested: composite
  samples: ["f32[2,5], 1", "i64[3], 0, float64"]

- func: _softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  doc: softmax without a conversion first.
  variants: [out]
  shape: softmax_shape(self, dim, half_to_float)
  dispatch:
    CPU: softmax
    CompositeImplicitAutogradNestedTensor: softmax_nested
    NestedTensorCPU: softmax_nested
  grad:
    self: _softmax_backward_data(grad, result, dim, self.dtype())
    AutogradNestedTensor:
      self: _softmax_backward_data(grad, result, dim, self.dtype())
  samples: ["f32[2,5], 1, False", "f32[3,2,2], 0, False", "f16[2,3], -1, True"]

- func: _softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  doc: The gradient of softmax, from its result.
  shape: softmax_backward_shape(grad_output, output, dim, input_dtype)
  dispatch:
    CPU: softmax_backward
    CompositeImplicitAutogradNestedTensor: softmax_backward_nested
    NestedTensorCPU: softmax_backward_nested
  grad:
    grad_output: output * (grad - (grad * output).sum(dim, true))
    output: grad * (grad_output - (grad_output * output).sum(dim, true)) - grad_output * (grad * output).sum(dim, true)
  samples: ["f64[2,5], f64[2,5](0, 1), 1, float64"]

- func: log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  doc: The logarithm of softmax, computed without overflow.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: log_softmax}
  nested: composite
  samples: ["f32[2,5], 1"]

- func: _log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  doc: log_softmax without a conversion first.
  variants: [out]
  shape: softmax_shape(self, dim, half_to_float)
  dispatch:
    CPU: log_softmax
    CompositeImplicitAutogradNestedTensor: log_softmax_nested
    NestedTensorCPU: log_softmax_nested
  grad:
    self: _log_softmax_backward_data(grad, result, dim, self.dtype())
    AutogradNestedTensor:
      self: _log_softmax_backward_data(grad, result, dim, self.dtype())
  samples: ["f32[2,5], 1, False", "f32[3,2,2], 1, False"]

- func: _log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  doc: The gradient of log_softmax, from its result.
  shape: softmax_backward_shape(grad_output, output, dim, input_dtype)
  dispatch:
    CPU: log_softmax_backward
    CompositeImplicitAutogradNestedTensor: log_softmax_backward_nested
    NestedTensorCPU: log_softmax_backward_nested
  grad:
    grad_output: grad - (grad * output.exp()).sum(dim, true)
    output: -grad * output.exp() * grad_output.sum(dim, true)
  samples: ["f64[2,5], f64[2,5](-3, 0), 0, float64"]

- func: amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
  doc: The greatest element over some dimensions, or over all if none is named; NaN if there is one. Ties share the gradient.
  variants: [method, out]
  shape: extreme_shape(self, dim, keepdim)
  dispatch:
    CPU: amax
    CompositeImplicitAutogradNestedTensor: amax_nested
    NestedTensorCPU: amax_nested
  grad:
    self: extreme_gradient(grad, self, result, dim, keepdim)
    AutogradNestedTensor:
      self: extreme_gradient(grad, self, result, dim, keepdim)
  samples: ["f32[2,3,4], [0,2]", "i64[3,4], [1], True", "bool[3]"]

- func: max(Tensor self) -> Tensor
  doc: The greatest element.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: max}
  nested: composite
  samples: ["f32[2,3]"]

- func: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The first greatest element along a dimension, and its index.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: max}
  nested: along
  samples: ["f32[2,3], 1", "bool[3,2], 0, True"]

- func: amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
  doc: The least element over some dimensions, or over all if none is named; NaN if there is one. Ties share the gradient.
  variants: [method, out]
  shape: extreme_shape(self, dim, keepdim)
  dispatch:
    CPU: amin
    CompositeImplicitAutogradNestedTensor: amin_nested
    NestedTensorCPU: amin_nested
  grad:
    self: extreme_gradient(grad, self, result, dim, keepdim)
    AutogradNestedTensor:
      self: extreme_gradient(grad, self, result, dim, keepdim)
  samples: ["f32[2,3,4], [0,2]", "i64[3,4], [1], True", "bool[3]"]

- func: min(Tensor self) -> Tensor
  doc: The least element.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: min}
  nested: composite
  samples: ["f32[2,3]"]

- func: min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The first least element along a dimension, and its index.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: min}
  nested: along
  samples: ["f32[2,3], 1", "bool[3,2], 0, True"]

- func: argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  doc: The index of the first least element along a dimension, or among all in row-major order. NaN is the least.
  variants: [method, out]
  shape: arg_extreme_shape(self, dim, keepdim)
  dispatch: {CPU: argmin}
  nested: along
  samples: ["f32[3,4], 1", "i32[2,3]"]

- func: prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The product along a dimension.
  variants: [method, out=int_out]
  shape: sum_shape(self, dim, keepdim, dtype)
  dispatch: {CPU: prod}
  nested: along
  grad:
    self: spread(grad, self.sizes(), dim, keepdim) * product_of_others(self.to(grad.dtype()), dim)
  samples: ["f32[2,3], 1", "i32[3,2], 0, True"]

- func: prod(Tensor self, *, ScalarType? dtype=None) -> Tensor
  doc: The product of all elements.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: prod}
  nested: along
  samples: ["f32[2,3]"]

- func: any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  also:
  - any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  - any(Tensor self) -> Tensor
  doc: Whether some element is other than 0, over some dimensions or over all.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: any}
  nested: along
  samples: ["bool[2,3]", "i64[2,3], 1", "f32[2,0], [1], True", "u8[2], []"]

- func: all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  also:
  - all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  - all(Tensor self) -> Tensor
  doc: Whether every element is other than 0, over some dimensions or over all.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: all}
  nested: along
  samples: ["bool[2,3]", "i64[2,3], 1", "f32[2,0], [1], True", "u8[2], []"]

- func: var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  also:
  - var.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  - var(Tensor self, bool unbiased=True) -> Tensor
  doc: The variance over some dimensions or over all. The count is lessened by the correction, which is 1 unless given.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: var}
  nested: along
  samples: ["f32[2,4], [1], correction=0.5", "f32[3,2], [0], unbiased=False", "f32[2,3], unbiased=True"]

- func: std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  also:
  - std.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  - std(Tensor self, bool unbiased=True) -> Tensor
  doc: The standard deviation over some dimensions or over all. The count is lessened by the correction, which is 1 unless given.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: std}
  nested: along
  samples: ["f32[2,4], [1], correction=0.5", "f32[3,2], [0], unbiased=False", "f32[2,3], unbiased=True"]

- func: logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
  doc: The logarithm of the sum of exponentials, computed without overflow.
  variants: [method, out]
  dispatch: {CompositeImplicitAutograd: logsumexp}
  nested: along
  samples: ["f32[2,3], [1]", "i64[2,2], [0,1], True"]

- func: linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The norm of any order over some dimensions, or over all.
  dispatch: {CompositeImplicitAutograd: linalg_vector_norm}
  nested: along
  samples: ["f32[2,3]", "f32[2,3], 1, [1]", "f32[2,3], inf, [0], True", "f32[4](1, 2), -1.5", "f32[4], 0"]

- func: _cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor
  doc: The distance between each row of x1 and each row of x2.
  dispatch: {CompositeImplicitAutograd: cdist_forward}
  samples: ["f32[2,3,2], f32[4,2], 2., None", "f32[3,2], f32[2,2], 2., 1", "f32[3,2], f32[2,2], 1., None"]

- func: _pdist_forward(Tensor self, float p=2) -> Tensor
  doc: The distance between each pair of rows.
  dispatch: {CompositeImplicitAutograd: pdist_forward}
  samples: ["f32[4,3]"]

- func: cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor
  doc: The cosine of the angle between vectors along a dimension.
  dispatch: {CompositeImplicitAutograd: cosine_similarity}
  samples: ["f32[2,3], f32[3]"]

- func: var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
  doc: The variance and the mean.
  dispatch: {CompositeImplicitAutograd: var_mean}
  samples: ["f32[2,3], [1]"]
