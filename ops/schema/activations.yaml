namespace: shunt
includes: [shunt/ops/shapes/pointwise.h]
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
  element: 1 / (1 + exp(-self))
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
