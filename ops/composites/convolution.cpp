// Every kind of convolution as _convolve and its two gradients.
#include <algorithm>

#include <shunt/ops/autograd/formulas.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/windows.h>

namespace shunt {
namespace {

using Optional = std::optional<Tensor>;

// The arguments with one number for each dimension.
struct Sliding {
  Sliding(const Tensor& weight, IntArrayRef strides, IntArrayRef paddings, IntArrayRef dilations)
      : rank(weight.dim() - 2) {
    if (rank < 1) fail("'weight' must have 3 dimensions or more, but has sizes {}", weight.sizes());
    stride = per_dimension(strides, rank, "stride");
    padding = per_dimension(paddings, rank, "padding");
    dilation = per_dimension(dilations, rank, "dilation");
  }

  Window window(const Tensor& weight, int64_t d) const {
    return {weight.size(d + 2), stride[d], padding[d], dilation[d]};
  }

  int64_t rank;
  Dims stride;
  Dims padding;
  Dims dilation;
};

Tensor transposed_convolution(const Tensor& input, const Tensor& weight, const Optional& bias, const Sliding& sliding,
                              IntArrayRef output_padding, int64_t groups) {
  if (input.dim() != weight.dim() || groups < 1)
    fail("the input {} does not fit the weight {} in {} groups", input.sizes(), weight.sizes(), groups);
  const Dims extra = per_dimension(output_padding, sliding.rank, "output_padding");
  Dims sizes{input.size(0), checked_numel({weight.size(1), groups})};
  Dims zeros_after;
  for (int64_t d = 0; d < sliding.rank; ++d) {
    const Window window = sliding.window(weight, d);
    if (extra[d] < 0 || extra[d] >= std::max(window.stride, window.dilation))
      fail("'output_padding' must be less than the stride or the dilation, but is {}", extra);
    sizes.push_back(checked_numel({input.size(d + 2) - 1, window.stride}) - (2 * window.padding) + window.reach() +
                    extra[d]);
    // Padding beyond a stride makes room for windows that the input has no values for.
    zeros_after.insert(0, extra[d] / window.stride);
    zeros_after.insert(0, 0);
  }
  const bool padded = std::ranges::any_of(zeros_after, [](int64_t amount) { return amount > 0; });
  Tensor output = _convolve_input(padded ? constant_pad_nd(input, zeros_after) : input, weight, sizes, sliding.stride,
                                  sliding.padding, sliding.dilation, groups);
  if (!given(bias)) return output;
  if (bias->sizes() != sizes[1] || bias->dtype() != input.dtype())
    fail("'bias' must have a {} for each of the {} channels, but is {}", input.dtype(), sizes[1], summary(*bias));
  Dims along_channels = Dims::filled(sliding.rank + 1, 1);
  along_channels[0] = sizes[1];
  return output + bias->view(along_channels);
}

Tensor convolve(int64_t rank, const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                IntArrayRef padding, IntArrayRef dilation, int64_t groups, bool transposed = false,
                IntArrayRef output_padding = 0) {
  if (weight.dim() != rank + 2 || (input.dim() != rank + 1 && input.dim() != rank + 2)) {
    fail("expected a weight of {} dimensions and an input of {} or {}, but got {} and {}", rank + 2, rank + 1, rank + 2,
         weight.sizes(), input.sizes());
  }
  const bool batched = input.dim() == rank + 2;
  const Tensor output = convolution(batched ? input : input.unsqueeze(0), weight, bias, stride, padding, dilation,
                                    transposed, output_padding, groups);
  return batched ? output : _unsafe_view(output, output.sizes().subspan(1));
}

Tensor convolve(int64_t rank, const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                std::string_view padding, IntArrayRef dilation, int64_t groups) {
  if (padding == "valid") return convolve(rank, input, weight, bias, stride, IntArrayRef(0), dilation, groups);
  if (padding != "same") fail("'padding' is valid or same, but got '{}'", padding);
  const Sliding sliding(weight, stride, 0, dilation);
  Dims amounts;
  for (int64_t d = sliding.rank; d-- > 0;) {
    const Window window = sliding.window(weight, d);
    if (window.stride != 1) fail("the padding 'same' needs a stride of 1, but got {}", stride);
    amounts.push_back((window.reach() - 1) / 2);
    amounts.push_back(window.reach() / 2);
  }
  return convolve(rank, constant_pad_nd(input, amounts), weight, bias, stride, IntArrayRef(0), dilation, groups);
}

}  // namespace

Tensor composite::convolution(const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                              IntArrayRef padding, IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
                              int64_t groups) {
  const Sliding sliding(weight, stride, padding, dilation);
  if (transposed) return transposed_convolution(input, weight, bias, sliding, output_padding, groups);
  if (std::ranges::any_of(output_padding, [](int64_t amount) { return amount < 0; }))
    fail("'output_padding' cannot be negative, but is {}", output_padding);
  return _convolve(input, weight, bias, sliding.stride, sliding.padding, sliding.dilation, groups);
}

std::tuple<Tensor, Tensor, Tensor> composite::convolution_backward(
    const Tensor& grad_output, const Tensor& input, const Tensor& weight, OptionalIntArrayRef /*bias_sizes*/,
    IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed, IntArrayRef /*output_padding*/,
    int64_t groups, ArrayRef<bool> output_mask) {
  check_output_mask(output_mask);
  const Sliding s(weight, stride, padding, dilation);
  const Dims windows = Convolution{s.stride, s.padding, s.dilation, groups}.output_sizes(
      (transposed ? grad_output : input).sizes(), weight.sizes());
  if (input.dim() != weight.dim()) fail("the input {} does not fit the weight {}", input.sizes(), weight.sizes());
  std::tuple<Tensor, Tensor, Tensor> gradients;
  auto& [of_input, of_weight, of_bias] = gradients;
  if (output_mask[0] && transposed) {
    of_input = _convolve(grad_output, weight, std::nullopt, s.stride, s.padding, s.dilation, groups);
    for (int64_t d = 2; d < input.dim(); ++d) {
      if (of_input.size(d) != input.size(d)) of_input = of_input.narrow_copy(d, 0, input.size(d));
    }
  } else if (output_mask[0]) {
    of_input = _convolve_input(grad_output, weight, input.sizes(), s.stride, s.padding, s.dilation, groups);
  }
  if (output_mask[1]) {
    of_weight = _convolve_weight(transposed ? padded_to(input, windows) : grad_output, transposed ? grad_output : input,
                                 weight.sizes(), s.stride, s.padding, s.dilation, groups);
  }
  if (output_mask[2]) of_bias = sum_but_channels(grad_output);
  return gradients;
}

Tensor composite::conv1d(const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                         IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(1, input, weight, bias, stride, padding, dilation, groups);
}

Tensor composite::conv1d(const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                         std::string_view padding, IntArrayRef dilation, int64_t groups) {
  return convolve(1, input, weight, bias, stride, padding, dilation, groups);
}

Tensor composite::conv2d(const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                         IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(2, input, weight, bias, stride, padding, dilation, groups);
}

Tensor composite::conv2d(const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                         std::string_view padding, IntArrayRef dilation, int64_t groups) {
  return convolve(2, input, weight, bias, stride, padding, dilation, groups);
}

Tensor composite::conv3d(const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                         IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  return convolve(3, input, weight, bias, stride, padding, dilation, groups);
}

Tensor composite::conv3d(const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                         std::string_view padding, IntArrayRef dilation, int64_t groups) {
  return convolve(3, input, weight, bias, stride, padding, dilation, groups);
}

Tensor composite::conv_transpose2d(const Tensor& input, const Tensor& weight, const Optional& bias, IntArrayRef stride,
                                   IntArrayRef padding, IntArrayRef output_padding, int64_t groups,
                                   IntArrayRef dilation) {
  return convolve(2, input, weight, bias, stride, padding, dilation, groups, true, output_padding);
}

}  // namespace shunt
