namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/pointwise.h]
operators:

- func: relu(Tensor self) -> Tensor
  doc: Each element, or 0 where it is negative.
  variants: [method, inplace, out]
  shape: pointwise_numeric(self)
  element: where(self < 0, 0, self)
  grad:
    self: threshold_backward(grad, result, 0)
  samples: ["f32[2,3]", "i64[4]"]

- func: threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor
  doc: The gradient where self is above the threshold, and 0 elsewhere.
  shape: pointwise_numeric(grad_output, self)
  element: where(self <= threshold, 0, grad_output)
  grad:
    grad_output: threshold_backward(grad, self, threshold)
    self: none
  samples: ["f32[2,3], f32[2,3], 0"]

- func: sigmoid(Tensor self) -> Tensor
  doc: The logistic function 1 / (1 + exp(-x)) of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: sigmoid(self)
  grad:
    self: sigmoid_backward(grad, result)
  samples: ["f32[2,3]"]

- func: sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: The gradient of sigmoid, from its result.
  shape: pointwise_floating(grad_output, output)
  element: grad_output * (1 - output) * output
  grad:
    grad_output: sigmoid_backward(grad, output)
    output: grad * grad_output * (1 - 2 * output)
  samples: ["f32[2,3], f32[2,3](0, 1)"]

- func: tanh(Tensor self) -> Tensor
  doc: The hyperbolic tangent of each element.
  variants: [method, inplace, out]
  shape: pointwise_floating(self)
  element: tanh(self)
  grad:
    self: tanh_backward(grad, result)
  samples: ["f32[2,3]"]

- func: tanh_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: The gradient of tanh, from its result.
  shape: pointwise_floating(grad_output, output)
  element: grad_output * (1 - output * output)
  grad:
    grad_output: tanh_backward(grad, output)
    output: -2 * grad * grad_output * output
  samples: ["f32[2,3], f32[2,3](-1, 1)"]

- func: leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
  doc: Each element, times a slope where it is not positive.
  variants: [inplace, out]
  shape: only_floating(pointwise(self))
  element: where(self > 0, self, self * negative_slope)
  grad:
    self: _leaky_relu_backward(grad, self, negative_slope)
  samples: ["f32[2,3], 0.2"]

- func: _leaky_relu_backward(Tensor grad_output, Tensor self, Scalar negative_slope) -> Tensor
  doc: The gradient of leaky_relu.
  shape: only_floating(pointwise(grad_output, self))
  element: where(self > 0, grad_output, grad_output * negative_slope)
  grad:
    grad_output: _leaky_relu_backward(grad, self, negative_slope)
    self: none
  samples: ["f32[2,3], f32[2,3], 0.2"]

- func: _prelu_kernel(Tensor self, Tensor weight) -> Tensor
  doc: prelu, with weights that broadcast.
  shape: pointwise(self, weight)
  element: where(self > 0, self, self * weight)
  grad:
    self: where(self > 0, grad, grad * weight)
    weight: where(self > 0, 0, grad * self)
  samples: ["f32[2,3], f32[3]"]

- func: elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
  doc: scale times x where x is positive, and else times alpha * expm1(x * input_scale).
  variants: [inplace, out]
  shape: only_floating(pointwise(self))
  element: scale * where(self > 0, self, alpha * expm1(self * input_scale))
  grad:
    self: scaled(where(self > 0, grad, grad * alpha * input_scale * exp(clamp_max(self, 0) * input_scale)), scale)
  samples: ["f32[2,3], 1.5, 2, 0.5"]

- func: hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
  doc: Each element held between two bounds.
  variants: [inplace, out]
  shape: holding(pointwise_numeric(self), {min_val, max_val})
  element: minimum(maximum(self, min_val), max_val)
  grad:
    self: hardtanh_backward(grad, self, min_val, max_val)
  samples: ["f32[2,3]", "i64[5], -2, 3"]

- func: hardtanh_backward(Tensor grad_output, Tensor self, Scalar min_val, Scalar max_val) -> Tensor
  doc: The gradient of hardtanh.
  shape: only_floating(pointwise(grad_output, self))
  element: where(self <= min_val || self >= max_val, 0, grad_output)
  grad:
    grad_output: hardtanh_backward(grad, self, min_val, max_val)
    self: none
  samples: ["f32[2,3], f32[2,3], -1, 1"]

- func: hardsigmoid(Tensor self) -> Tensor
  doc: x / 6 + 1 / 2, held between 0 and 1.
  variants: [inplace, out]
  shape: only_floating(pointwise(self))
  element: minimum(maximum(self + 3, 0), 6) * (1.0 / 6)
  grad:
    self: hardsigmoid_backward(grad, self)
  samples: ["f32[2,3](-5, 5)"]

- func: hardsigmoid_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of hardsigmoid.
  shape: only_floating(pointwise(grad_output, self))
  element: where(abs(self) < 3, grad_output * (1.0 / 6), 0)
  grad:
    grad_output: hardsigmoid_backward(grad, self)
    self: none
  samples: ["f32[2,3], f32[2,3](-4, 4)"]

- func: hardswish(Tensor self) -> Tensor
  doc: Each element times its hardsigmoid.
  variants: [inplace, out]
  shape: only_floating(pointwise(self))
  element: self * (minimum(maximum(self + 3, 0), 6) * (1.0 / 6))
  grad:
    self: hardswish_backward(grad, self)
  samples: ["f32[2,3](-5, 5)"]

- func: hardswish_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of hardswish.
  shape: only_floating(pointwise(grad_output, self))
  element: where(self <= -3, 0, where(self < 3, grad_output * (self * (1.0 / 3) + 0.5), grad_output))
  grad:
    grad_output: hardswish_backward(grad, self)
    self: hardsigmoid_backward(2 * grad * grad_output, self)
  samples: ["f32[2,3], f32[2,3](-4, 4)"]

- func: softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
  doc: log(1 + exp(beta * x)) / beta, or x itself where beta * x is above the threshold.
  variants: [out]
  shape: only_floating(pointwise(self))
  element: where(self * beta > threshold, self, log1p(exp(self * beta)) / beta)
  grad:
    self: where(self * beta > threshold, grad, grad * sigmoid(self * beta))
  samples: ["f32[2,3], 2, 1"]

- func: silu(Tensor self) -> Tensor
  doc: Each element times its sigmoid.
  variants: [inplace, out]
  shape: only_floating(pointwise(self))
  element: self * sigmoid(self)
  grad:
    self: silu_backward(grad, self)
  samples: ["f32[2,3]"]

- func: silu_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of silu.
  shape: only_floating(pointwise(grad_output, self))
  element: grad_output * sigmoid(self) * (1 + self * (1 - sigmoid(self)))
  grad:
    grad_output: silu_backward(grad, self)
    self: sigmoid_backward(grad * grad_output, sigmoid(self)) * (2 + self * (1 - 2 * sigmoid(self)))
  samples: ["f32[2,3], f32[2,3]"]

- func: gelu(Tensor self, *, str approximate="none") -> Tensor
  doc: Each element times the normal distribution function of it, which "tanh" approximates.
  variants: [inplace, out]
  dispatch: {CompositeImplicitAutograd: gelu}
  nested: composite
  samples: ["f32[2,3]", "f32[2,3], 'tanh'"]

# 0.3989... is 1 / sqrt(2 pi), and 1.5957... is 2 sqrt(2 / pi).

- func: _gelu(Tensor self) -> Tensor
  doc: gelu, exactly.
  shape: only_floating(pointwise(self))
  element: self * normal_cdf(self)
  grad:
    self: _gelu_backward(grad, self)
  samples: ["f32[2,3]"]

- func: _gelu_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of _gelu.
  shape: only_floating(pointwise(grad_output, self))
  element: grad_output * (normal_cdf(self) + 0.3989422804014327 * self * exp(-0.5 * self * self))
  grad:
    grad_output: _gelu_backward(grad, self)
    self: grad * grad_output * 0.3989422804014327 * exp(-0.5 * self * self) * (2 - self * self)
  samples: ["f32[2,3], f32[2,3]"]

- func: _gelu_tanh(Tensor self) -> Tensor
  doc: gelu, with tanh for the error function.
  shape: only_floating(pointwise(self))
  element: self * sigmoid(1.5957691216057308 * self * (1 + 0.044715 * self * self))
  grad:
    self: gelu_tanh_gradient(grad, self)
  samples: ["f32[2,3]"]

- func: selu(Tensor self) -> Tensor
  doc: elu with the constants that keep activations normalized.
  variants: [inplace]
  dispatch: {CompositeImplicitAutograd: selu}
  nested: composite
  samples: ["f32[2,3]"]

- func: celu(Tensor self, Scalar alpha=1.0) -> Tensor
  doc: Each positive element, or else alpha * (exp(element / alpha) - 1).
  variants: [inplace]
  dispatch: {CompositeImplicitAutograd: celu}
  nested: composite
  samples: ["f32[2,3], 0.5"]

- func: relu6(Tensor self) -> Tensor
  doc: Each element, held between 0 and 6.
  variants: [inplace]
  dispatch: {CompositeImplicitAutograd: relu6}
  nested: composite
  samples: ["f32[2,3](-3, 9)"]

- func: mish(Tensor self) -> Tensor
  doc: Each element times the tanh of its softplus.
  variants: [inplace]
  dispatch: {CompositeImplicitAutograd: mish}
  nested: composite
  samples: ["f32[2,3]"]

- func: log_sigmoid(Tensor self) -> Tensor
  doc: The logarithm of each element's sigmoid, without underflow.
  dispatch: {CompositeImplicitAutograd: log_sigmoid}
  nested: composite
  samples: ["f32[2,3]"]

- func: prelu(Tensor self, Tensor weight) -> Tensor
  doc: Each positive element, or else that element times the weight of its channel.
  dispatch: {CompositeImplicitAutograd: prelu}
  samples: ["f32[2,3,2], f32[3]", "f32[4], f32[1]"]

- func: glu(Tensor self, int dim=-1) -> Tensor
  doc: The first half along a dimension, times the sigmoid of the second.
  dispatch: {CompositeImplicitAutograd: glu}
  samples: ["f32[2,4]"]
