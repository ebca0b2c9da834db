namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/losses.h, shunt/ops/shapes/pointwise.h]
operators:

- func: cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100, float label_smoothing=0.0) -> Tensor
  doc: The cross entropy between the softmax of scores and the targets, which are class numbers or probabilities.
  dispatch: {CompositeImplicitAutograd: cross_entropy_loss}
  samples:
  - "f32[4,3], i64[4](0, 2)"
  - "f32[2,3,2], i64[2,2](0, 2), reduction=0, ignore_index=1, label_smoothing=0.2"
  - "f32[4,3], f32[4,3](0, 1), f32[3](0.5, 2), label_smoothing=0.1"

- func: _cross_entropy(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight, Tensor log_p)
  doc: nll_loss_forward of the log_softmax of a matrix of scores, and that log_softmax.
  shape: cross_entropy_shape(self, target, weight, reduction)
  dispatch: {CompositeExplicitAutograd: cross_entropy}
  grad:
    self: cross_entropy_gradient(grad, if_any(grad2), result2, target, weight, reduction, ignore_index, result1)
  samples: ["f32[4,3], i64[4](0, 2), None, 1, -100", "f32[4,3], i64[4](0, 2), f32[3](0.5, 2), 0, 1"]

- func: _cross_entropy_backward(Tensor grad_output, Tensor log_p, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  doc: The gradient of _cross_entropy, given the results that it gave.
  dispatch: {CompositeImplicitAutograd: cross_entropy_backward}
  samples: ["f32[4], f32[4,3](-2, 0), i64[4](0, 2), f32[3](0.5, 2), 0, 1, f32[](1, 4)"]

- func: nll_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100) -> Tensor
  doc: Minus the score of each target's class. The mean is weighted, and leaves out ignored targets.
  dispatch: {CompositeImplicitAutograd: nll_loss}
  samples: ["f32[4,3], i64[4](0, 2)"]

- func: nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight)
  doc: nll_loss, and the sum of the targets' weights.
  variants: [out=output]
  shape: nll_loss_shape(self, target, weight, reduction)
  dispatch: {CPU: nll_loss_forward}
  grad:
    self: nll_loss_backward(grad, self, target, weight, reduction, ignore_index, result1)
  samples: ["f32[4,3], i64[4](0, 2), None, 1, -100", "f32[4,3], i64[4](0, 2), None, 0, 1", "f32[3], i64[](0, 2), None, 2, -100"]

- func: nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  doc: The gradient of nll_loss.
  shape: nll_loss_backward_shape(grad_output, self, target, weight, reduction, total_weight)
  dispatch: {CPU: nll_loss_backward}
  grad:
    grad_output: nll_loss(grad, target, weight, reduction, ignore_index)
    self: none
    total_weight: none
  samples: ["f32[4], f32[4,3], i64[4](0, 2), None, 0, -100, f32[](1, 2)"]

- func: mse_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  doc: The squared differences.
  dispatch: {CompositeImplicitAutograd: mse_loss}
  nested: composite
  samples: ["f32[2,3], f32[2,3]"]

- func: _squared_difference(Tensor self, Tensor other) -> Tensor
  doc: The square of each difference.
  shape: only_floating(pointwise(self, other))
  element: (self - other) * (self - other)
  grad:
    self: _squared_difference_backward(grad, self, other)
    other: _squared_difference_backward(grad, other, self)
  samples: ["f32[2,3], f32[3]"]

- func: _squared_difference_backward(Tensor grad_output, Tensor self, Tensor other) -> Tensor
  doc: The gradient of _squared_difference for self.
  shape: only_floating(pointwise(grad_output, self, other))
  element: 2 * (self - other) * grad_output
  grad:
    grad_output: _squared_difference_backward(grad, self, other)
    self: 2 * grad * grad_output
    other: -2 * grad * grad_output
  samples: ["f32[2,3], f32[2,3], f32[3]"]

- func: _smooth_distance(Tensor self, Tensor other, Scalar beta) -> Tensor
  doc: Each distance, which is a parabola within a positive beta.
  shape: only_floating(pointwise(self, other))
  element: where(abs(self - other) < beta, 0.5 * (self - other) * (self - other) / beta, abs(self - other) - 0.5 * beta)
  grad:
    self: grad * hardtanh((self - other) / beta)
    other: grad * hardtanh((other - self) / beta)
  samples: ["f32[2,3], f32[3], 0.7"]

- func: l1_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  doc: The magnitudes of the differences.
  dispatch: {CompositeImplicitAutograd: l1_loss}
  nested: composite
  samples: ["f32[2,3], f32[3], 0"]

- func: binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, Tensor? pos_weight=None, int reduction=Mean) -> Tensor
  doc: The cross entropy between the sigmoid of each score and its target probability.
  dispatch: {CompositeImplicitAutograd: binary_cross_entropy_with_logits}
  samples: ["f32[2,3], f32[2,3](0, 1)", "f32[2,3], f32[2,3](0, 1), f32[3](1, 2), f32[3](1, 2), 2"]

- func: dropout(Tensor(a) input, float p, bool train) -> Tensor(a)
  doc: In training, sets each element to 0 with probability p and scales the rest to make up for it. Otherwise the input itself.
  dispatch: {CompositeImplicitAutograd: dropout}
  nested: composite
  samples: ["f32[2,3], 0.4, True", "f32[2], 0.4, False"]

- func: native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)
  doc: dropout, and the mask of the elements that it kept.
  dispatch: {CompositeImplicitAutograd: native_dropout}
  nested: pointwise
  samples: ["f32[2,3], 0.4, True", "f32[2], 0.4, False"]

- func: feature_dropout(Tensor(a) input, float p, bool train) -> Tensor(a)
  doc: dropout of whole channels.
  dispatch: {CompositeImplicitAutograd: feature_dropout}
  samples: ["f32[2,3,2], 0.4, True", "f32[2,3], 0.4, False"]

- func: smooth_l1_loss(Tensor self, Tensor target, int reduction=Mean, float beta=1.0) -> Tensor
  doc: The distance from the target, which is a parabola within beta.
  dispatch: {CompositeImplicitAutograd: smooth_l1_loss}
  samples: ["f32[2,3], f32[2,3]"]
