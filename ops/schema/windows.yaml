namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/windows.h]
operators:

# A convolution is linear in its input and in its weight, and these three are the derivatives of one another.

- func: _convolve(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  doc: A convolution of a batch, over any number of dimensions.
  shape: convolve_shape(input, weight, bias, {stride, padding, dilation, groups})
  dispatch: {CPU: convolve}
  grad:
    input: _convolve_input(grad, weight, input.sizes(), stride, padding, dilation, groups)
    weight: _convolve_weight(grad, input, weight.sizes(), stride, padding, dilation, groups)
    bias: sum_but_channels(grad)
  samples: ["f32[2,4,5], f32[2,2,2], f32[2], [2], [1], [1], 2", "i64[1,1,3,4], i64[2,1,2,2], None, [1,1], [0,0], [1,2], 1"]

- func: _convolve_input(Tensor grad_output, Tensor weight, int[] input_size, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  doc: The gradient of _convolve for its input, which is a transposed convolution.
  shape: convolve_input_shape(grad_output, weight, input_size, {stride, padding, dilation, groups})
  dispatch: {CPU: convolve_input}
  grad:
    grad_output: _convolve(grad, weight, std::nullopt, stride, padding, dilation, groups)
    weight: _convolve_weight(grad_output, grad, weight.sizes(), stride, padding, dilation, groups)
  samples: ["f32[2,2,3], f32[2,2,2], [2,4,5], [2], [1], [1], 2"]

- func: _convolve_weight(Tensor grad_output, Tensor input, int[] weight_size, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  doc: The gradient of _convolve for its weight.
  shape: convolve_weight_shape(grad_output, input, weight_size, {stride, padding, dilation, groups})
  dispatch: {CPU: convolve_weight}
  grad:
    grad_output: _convolve(input, grad, std::nullopt, stride, padding, dilation, groups)
    input: _convolve_input(grad_output, grad, input.sizes(), stride, padding, dilation, groups)
  samples: ["f32[2,2,3], f32[2,4,5], [2,2,2], [2], [1], [1], 2"]

- func: convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor
  doc: A convolution of a batch, or a transposed one.
  dispatch: {CompositeImplicitAutograd: convolution}
  samples: ["f32[1,2,4], f32[2,1,2], f32[2], [1], [1], [2], False, [0], 2", "f32[1,2,2,2], f32[2,1,2,2], f32[1], [2], [1], [1], True, [1], 1"]

- func: convolution_backward(Tensor grad_output, Tensor input, Tensor weight, SymInt[]? bias_sizes, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  doc: The gradients of convolution; undefined where the mask is false.
  dispatch: {CompositeImplicitAutograd: convolution_backward}
  samples: ["f32[1,2,3], f32[1,1,4], f32[2,1,2], [2], [1], [0], [1], False, [0], 1, [True,True,True]"]

- func: conv1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, SymInt[1] padding=0, SymInt[1] dilation=1, SymInt groups=1) -> Tensor
  also: conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, str padding="valid", SymInt[1] dilation=1, SymInt groups=1) -> Tensor
  doc: A convolution over one dimension, of a batch or of one sample. The padding may be "valid" or "same".
  dispatch: {CompositeImplicitAutograd: conv1d}
  samples: ["f32[1,1,3], f32[2,1,2], f32[2], padding=[0]", "f32[1,3], f32[1,1,2], padding='same'"]

- func: conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] padding=0, SymInt[2] dilation=1, SymInt groups=1) -> Tensor
  also: conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, str padding="valid", SymInt[2] dilation=1, SymInt groups=1) -> Tensor
  doc: A convolution over two dimensions, of a batch or of one sample. The padding may be "valid" or "same".
  dispatch: {CompositeImplicitAutograd: conv2d}
  samples: ["f32[1,1,3,3], f32[2,1,2,2], f32[2], padding=[0]", "f32[1,3,3], f32[1,1,2,2], padding='same'"]

- func: conv3d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, SymInt[3] padding=0, SymInt[3] dilation=1, SymInt groups=1) -> Tensor
  also: conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, str padding="valid", SymInt[3] dilation=1, SymInt groups=1) -> Tensor
  doc: A convolution over three dimensions, of a batch or of one sample. The padding may be "valid" or "same".
  dispatch: {CompositeImplicitAutograd: conv3d}
  samples: ["f32[1,1,3,3,3], f32[2,1,2,2,2], f32[2], padding=[0]", "f32[1,3,3,3], f32[1,1,2,2,2], padding='same'"]

- func: conv_transpose2d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] padding=0, SymInt[2] output_padding=0, SymInt groups=1, SymInt[2] dilation=1) -> Tensor
  doc: A transposed convolution over two dimensions, of a batch or of one sample.
  dispatch: {CompositeImplicitAutograd: conv_transpose2d}
  samples: ["f32[2,2,2], f32[2,1,2,2], f32[1], 2"]

# Averages, interpolation and their gradients are this operator along each dimension in turn.

- func: _resample(Tensor self, int dim, int size, int[] targets, int[] sources, float[] weights) -> Tensor
  doc: A sparse linear map along a dimension; each source slice, times its weight, is added to its target slice.
  shape: resample_shape(self, dim, size, targets, sources, weights)
  dispatch: {CPU: resample}
  grad:
    self: _resample(grad, dim, self.size(dim), sources, targets, weights)
  samples: ["f32[2,3], 1, 2, [1,0,1], [0,2,2], [0.5,2.,1.]", "f32[2,3], 0, 3, [0,2], [1,1], [1.,-1.]"]

- func: avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, bool ceil_mode=False, bool count_include_pad=True) -> Tensor
  doc: The mean of each window over one dimension.
  dispatch: {CompositeImplicitAutograd: avg_pool1d}
  samples: ["f32[1,5], 2, 2, 1, True, False"]

- func: adaptive_avg_pool1d(Tensor self, SymInt[1] output_size) -> Tensor
  doc: The means of windows over one dimension, which are as long as the output size needs.
  dispatch: {CompositeImplicitAutograd: adaptive_avg_pool1d}
  samples: ["f32[1,5], 2"]

- func: avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  doc: The mean of each window over two dimensions.
  dispatch: {CompositeImplicitAutograd: avg_pool2d}
  samples: ["f32[1,3,5], 2, 2, 1, True, False"]

- func: adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor
  also: _adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor
  doc: The means of windows over two dimensions, which are as long as the output size needs.
  dispatch: {CompositeImplicitAutograd: adaptive_avg_pool2d}
  samples: ["f32[1,3,5], 2"]

- func: avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  doc: The mean of each window over three dimensions.
  dispatch: {CompositeImplicitAutograd: avg_pool3d}
  samples: ["f32[1,3,3,5], 2, 2, 1, True, False"]

- func: _adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor
  also: adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor
  doc: The means of windows over three dimensions, which are as long as the output size needs.
  dispatch: {CompositeImplicitAutograd: adaptive_avg_pool3d}
  samples: ["f32[1,3,3,5], 2"]

- func: avg_pool2d_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] stride, int[2] padding, bool ceil_mode, bool count_include_pad, int? divisor_override) -> Tensor
  doc: The gradient of avg_pool2d.
  dispatch: {CompositeImplicitAutograd: avg_pool2d_backward}
  samples: ["f32[1,1,2], f32[1,3,4], 2, 2, 0, False, True, None"]

- func: _adaptive_avg_pool2d_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of adaptive_avg_pool2d.
  dispatch: {CompositeImplicitAutograd: adaptive_avg_pool2d_backward}
  samples: ["f32[1,2,2], f32[1,3,5]"]

- func: _max_pool(Tensor self, int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode) -> (Tensor, Tensor)
  doc: The first greatest element of each window over the last dimensions, and its row-major index in those.
  shape: max_pool_shape(self, kernel_size, stride, padding, dilation, ceil_mode)
  dispatch: {CPU: max_pool}
  grad:
    self: unpooled(grad, result1, self.sizes(), std::ssize(kernel_size))
  samples: ["f32[2,4,5], [2,3], [2,1], [1,0], [1,2], True"]

- func: max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor
  doc: The greatest element of each window over two dimensions.
  dispatch: {CompositeImplicitAutograd: max_pool2d}
  samples: ["f32[1,3,4], 2"]

- func: max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  doc: max_pool2d, and the row-major index of each such element.
  dispatch: {CompositeImplicitAutograd: max_pool2d_with_indices}
  samples: ["f32[1,3,4], 2, 1"]

- func: max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> Tensor
  doc: The greatest element of each window over three dimensions.
  dispatch: {CompositeImplicitAutograd: max_pool3d}
  samples: ["f32[1,3,3,4], 2"]

- func: max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  doc: max_pool3d, and the row-major index of each such element.
  dispatch: {CompositeImplicitAutograd: max_pool3d_with_indices}
  samples: ["f32[1,3,3,4], 2, 1"]

- func: max_pool2d_with_indices_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] stride, int[2] padding, int[2] dilation, bool ceil_mode, Tensor indices) -> Tensor
  doc: The gradient of max_pool2d_with_indices.
  dispatch: {CompositeImplicitAutograd: max_pool2d_with_indices_backward}
  samples: ["f32[1,1,2], f32[1,2,4], 2, 2, 0, 1, False, i64[1,1,2](0, 7)"]

- func: col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  doc: Adds columns, each holding one window, into an image.
  dispatch: {CompositeImplicitAutograd: col2im}
  samples: ["f32[1,4,6], [3,4], 2, 1, 0, 1"]

- func: upsample_nearest2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  doc: Resizes images by repeating or dropping pixels.
  dispatch: {CompositeImplicitAutograd: upsample_nearest2d}
  samples: ["f32[1,1,2,3], [3,5], None", "u8[1,1,2,2], None, [2.,1.5]"]

- func: upsample_bilinear2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Resizes images by linear interpolation along each dimension.
  dispatch: {CompositeImplicitAutograd: upsample_bilinear2d}
  samples: ["f32[1,1,2,3], [3,5], True, None", "f32[1,1,2,2], None, False, [2.,1.5]"]

- func: upsample_bicubic2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Resizes images by cubic convolution along each dimension.
  dispatch: {CompositeImplicitAutograd: upsample_bicubic2d}
  samples: ["f32[1,1,2,3], [3,5], True, None", "f32[1,1,4,2], None, False, [0.5,1.5]"]

- func: grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  doc: Samples images at points between -1 and 1; bilinear (0), nearest (1) or bicubic (2); outside lie zeros (0), the border (1) or a reflection (2).
  dispatch: {CompositeImplicitAutograd: grid_sampler_2d}
  samples: ["f32[1,2,3,3], f32[1,2,1,2](-1.2, 1.2), 0, 0, False", "f32[1,1,3,3], f32[1,1,2,2], 2, 2, True"]

- func: adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)
  doc: The largest elements of windows that are as long as the output size needs, and their places in each plane.
  dispatch: {CompositeImplicitAutograd: adaptive_max_pool2d}
  samples: ["f32[1,3,5], [2, 3]"]

- func: max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> Tensor
  doc: The largest element of each window along the last dimension.
  dispatch: {CompositeImplicitAutograd: max_pool1d}
  samples: ["f32[2,5], 2"]
