namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/normalization.h]
operators:

# Every norm is this operator on a view of its input.

- func: _normalize(Tensor input, Tensor? weight, Tensor? bias, bool per_channel, bool centered, float eps) -> (Tensor output, Tensor mean, Tensor rstd, Tensor variance)
  doc: Brings each channel of an input [N, C, L] to variance 1 and, if centered, mean 0. weight and bias are [C] if per_channel, and else [L].
  shape: normalize_shape(input, weight, bias, per_channel)
  dispatch: {CompositeExplicitAutograd: normalize, CPU: normalize}
  grad:
    input, weight, bias: normalize_gradients(grad, input, weight, result1, result2, per_channel, centered, eps, wanted)
  samples: ["f32[1,3,4], f32[4], f32[4], False, True, 0.001", "f32[2,2,3], f32[2], None, True, True, 0.001", "f32[1,2,3], None, None, False, False, 0.001"]

- func: _normalize_backward(Tensor grad_output, Tensor input, Tensor? weight, Tensor mean, Tensor rstd, bool per_channel, bool centered, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  doc: The gradients of _normalize for its input, weight and bias; undefined where the mask is false.
  dispatch: {CompositeImplicitAutograd: normalize_backward, CPU: normalize_backward}
  samples: ["f32[1,3,4], f32[1,3,4], f32[4], f32[3], f32[3](1, 2), False, True, [True,True,True]", "f32[2,2,3], f32[2,2,3], f32[2], f32[2], f32[2](1, 2), True, True, [True,True,False]"]

- func: layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor
  doc: Brings the last dimensions to mean 0 and variance 1, then scales and shifts each element.
  dispatch:
    CompositeImplicitAutograd: layer_norm
    CompositeImplicitAutogradNestedTensor: layer_norm_nested
  samples: ["f32[2,2,3], [2,3], f32[2,3], f32[2,3]"]

- func: native_layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, Tensor? bias, float eps) -> (Tensor, Tensor, Tensor)
  doc: layer_norm, the means, and one over the standard deviations.
  dispatch: {CompositeImplicitAutograd: native_layer_norm}
  samples: ["f32[2,4], [4], None, f32[4], 0.01"]

- func: native_layer_norm_backward(Tensor grad_out, Tensor input, SymInt[] normalized_shape, Tensor mean, Tensor rstd, Tensor? weight, Tensor? bias, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  doc: The gradients of native_layer_norm.
  dispatch: {CompositeImplicitAutograd: native_layer_norm_backward}
  samples: ["f32[2,3], f32[2,3], [3], f32[2,1], f32[2,1](1, 2), f32[3], f32[3], [True,True,True]"]

- func: rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
  doc: Divides the last dimensions by their root mean square, then scales each element.
  dispatch:
    CompositeImplicitAutograd: rms_norm
    CompositeImplicitAutogradNestedTensor: rms_norm_nested
  samples: ["f32[2,4], [4], f32[4], 0.001"]

- func: group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enabled=True) -> Tensor
  doc: Brings each group of a sample's channels to mean 0 and variance 1, then scales and shifts each channel.
  dispatch: {CompositeImplicitAutograd: group_norm}
  samples: ["f32[2,4,2], 2, f32[4], f32[4]"]

- func: native_group_norm(Tensor input, Tensor? weight, Tensor? bias, SymInt N, SymInt C, SymInt HxW, int group, float eps) -> (Tensor, Tensor, Tensor)
  doc: group_norm, the means, and one over the standard deviations.
  dispatch: {CompositeImplicitAutograd: native_group_norm}
  samples: ["f32[2,2,3], f32[2], None, 2, 2, 3, 1, 0.01"]

- func: native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd, Tensor? weight, SymInt N, SymInt C, SymInt HxW, int group, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  doc: The gradients of native_group_norm.
  dispatch: {CompositeImplicitAutograd: native_group_norm_backward}
  samples: ["f32[1,4,2], f32[1,4,2], f32[1,2], f32[1,2](1, 2), f32[4], 1, 4, 2, 2, [True,True,True]"]

- func: batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!)? running_mean, Tensor(b!)? running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor
  doc: Normalizes each channel; in training by the batch's statistics, towards which it moves the running ones, and else by the running ones.
  dispatch: {CompositeImplicitAutograd: batch_norm}
  samples: ["f32[3,2,2], f32[2], f32[2], None, None, True, 0.1, 0.001, True", "f32[3,2], None, None, f32[2], f32[2](1, 2), True, 0.1, 0.001, True"]

- func: _native_batch_norm_legit(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!) running_mean, Tensor(b!) running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  also: _native_batch_norm_legit.no_stats(Tensor input, Tensor? weight, Tensor? bias, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  doc: batch_norm, and in training the means and one over the standard deviations.
  dispatch: {CompositeImplicitAutograd: native_batch_norm_legit}
  samples: ["f32[3,2], f32[2], None, f32[2], f32[2](1, 2), True, 0.1, 0.001", "f32[3,2], None, f32[2], True, 0.1, 0.001"]

- func: _native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  doc: batch_norm by the running statistics, and two empty tensors.
  dispatch: {CompositeImplicitAutograd: native_batch_norm_legit_no_training}
  samples: ["f32[3,2,2], f32[2], f32[2], f32[2], f32[2](1, 2), 0.1, 0.001"]

- func: instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled) -> Tensor
  doc: Normalizes each channel of each item, by its own statistics or by the running ones. It does not update those.
  dispatch: {CompositeImplicitAutograd: instance_norm}
  samples:
  - "f32[2,3,4], f32[3], f32[3], None, None, True, 0.1, 1e-5, False"

- func: _weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor
  doc: v with each slice along a dimension scaled to the length g, or all of it if dim is -1.
  dispatch: {CompositeImplicitAutograd: weight_norm}
  samples: ["f32[2,3], f32[2,1]", "f32[2,3], f32[], -1"]
