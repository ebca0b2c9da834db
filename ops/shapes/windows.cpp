#include <algorithm>

#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/reductions.h>
#include <shunt/ops/shapes/windows.h>

namespace shunt {
namespace {

void check_same_dtype(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.dtype() == kBool)
    fail("cannot convolve {} with {}: both must have one dtype, and not bool", a.dtype(), b.dtype());
}

}  // namespace

void check_gradient(const Tensor& grad_output, IntArrayRef sizes, ScalarType type) {
  if (grad_output.sizes() != sizes || grad_output.dtype() != type)
    fail("the forward pass gives {} of sizes {}, but got {} as its gradient", type, sizes, summary(grad_output));
}

Dims per_dimension(IntArrayRef numbers, int64_t rank, std::string_view argument) {
  if (numbers.size() == 1) return Dims::filled(rank, numbers[0]);
  if (std::ssize(numbers) != rank) fail("'{}' must have 1 or {} numbers, but is {}", argument, rank, numbers);
  return numbers;
}

Window::Window(int64_t size, int64_t stride, int64_t padding, int64_t dilation)
    : size(size), stride(stride), padding(padding), dilation(dilation) {
  if (std::min({size, stride, dilation}) < 1 || padding < 0 ||
      std::max({size, stride, padding, dilation}) > INT32_MAX) {
    fail(
        "a window needs a positive size, stride and dilation and a padding of 0 or more, all below 2^31, but got {}, "
        "{}, {} and {}",
        size, stride, dilation, padding);
  }
}

int64_t Window::count(int64_t length, bool ceil_mode) const {
  const int64_t room = length + (2 * padding) - reach() + (ceil_mode ? stride - 1 : 0);
  if (room < 0)
    fail("a window that reaches over {} does not fit in a size of {} with a padding of {}", reach(), length, padding);
  // A window must begin before the padding at the end.
  const int64_t last = room / stride;
  return ceil_mode && last * stride >= length + padding ? last : last + 1;
}

Dims Convolution::output_sizes(IntArrayRef input, IntArrayRef weight) const {
  const std::size_t rank = stride.size();
  checked_numel(input);
  checked_numel(weight);
  if (rank == 0 || input.size() != rank + 2 || weight.size() != rank + 2 || padding.size() != rank ||
      dilation.size() != rank) {
    fail("the input {} and the weight {} must each have two dimensions more than the stride {} has numbers", input,
         weight, stride);
  }
  if (groups < 1 || input[1] % groups != 0 || input[1] / groups != weight[1] || weight[0] % groups != 0) {
    fail("the channels of the input {} and the weight {} do not form {} groups", input, weight, groups);
  }
  Dims sizes{input[0], weight[0]};
  for (std::size_t d = 0; d < rank; ++d)
    sizes.push_back(Window(weight[d + 2], stride[d], padding[d], dilation[d]).count(input[d + 2]));
  return sizes;
}

TensorSpec convolve_shape(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                          const Convolution& convolution) {
  check_same_dtype(input, weight);
  const Dims sizes = convolution.output_sizes(input.sizes(), weight.sizes());
  if (given(bias) && (bias->sizes() != sizes[1] || bias->dtype() != input.dtype())) {
    fail("'bias' must have a {} for each of the {} channels, but is {}", input.dtype(), sizes[1], summary(*bias));
  }
  return fresh(sizes, input.dtype());
}

TensorSpec convolve_input_shape(const Tensor& grad_output, const Tensor& weight, IntArrayRef input_size,
                                const Convolution& convolution) {
  check_same_dtype(grad_output, weight);
  check_gradient(grad_output, convolution.output_sizes(input_size, weight.sizes()), weight.dtype());
  return fresh(input_size, weight.dtype());
}

TensorSpec convolve_weight_shape(const Tensor& grad_output, const Tensor& input, IntArrayRef weight_size,
                                 const Convolution& convolution) {
  check_same_dtype(grad_output, input);
  check_gradient(grad_output, convolution.output_sizes(input.sizes(), weight_size), input.dtype());
  return fresh(weight_size, input.dtype());
}

void check_pooled(const Tensor& self, int64_t rank) {
  if ((self.dim() != rank + 1 && self.dim() != rank + 2) || checked_numel(self.sizes().last(rank)) == 0) {
    fail("expected channels, or a batch of them, with {} dimensions that are not empty, but got {}", rank,
         self.sizes());
  }
}

Window pooling_window(int64_t size, int64_t stride, int64_t padding, int64_t dilation) {
  const Window window(size, stride, padding, dilation);
  if (padding > size / 2) fail("a padding of {} is more than half a window of {}", padding, size);
  return window;
}

std::array<TensorSpec, 2> max_pool_shape(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                                         IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  const std::size_t rank = kernel_size.size();
  if (rank < 1 || rank > 3 || stride.size() != rank || padding.size() != rank || dilation.size() != rank ||
      self.dtype() == kBool) {
    fail("expected numbers to pool, and a window's size, stride, padding and dilation for each of 1 to 3 dimensions");
  }
  check_pooled(self, std::ssize(kernel_size));
  Dims sizes = self.sizes();
  for (std::size_t d = 0; d < rank; ++d) {
    int64_t& size = sizes[sizes.size() - rank + d];
    const Window window = pooling_window(kernel_size[d], stride[d], padding[d], dilation[d]);
    const int64_t length = std::exchange(size, window.count(size, ceil_mode));
    // A window that begins in the padding can step over an input that is shorter than its dilation.
    for (int64_t i = 0; length < window.dilation && i < size && i * window.stride < window.padding; ++i) {
      if (window.first_inside(i) >= length) fail("a window lies wholly in the padding");
    }
  }
  return {fresh(sizes, self.dtype()), fresh(sizes, kLong)};
}

TensorSpec resample_shape(const Tensor& self, int64_t dim, int64_t size, IntArrayRef targets, IntArrayRef sources,
                          ArrayRef<double> weights) {
  check_floating(self, "self");
  const auto all_below = [](IntArrayRef indices, int64_t end) {
    return std::ranges::all_of(indices, [=](int64_t index) { return index >= 0 && index < end; });
  };
  if (targets.size() != weights.size() || sources.size() != weights.size() || !all_below(targets, size) ||
      !all_below(sources, self.size(dim))) {
    fail("expected for each weight a target below {} and a source below {}", size, self.size(dim));
  }
  Dims sizes = self.sizes();
  sizes[wrap_dim(dim, self.dim())] = size;
  return fresh(sizes, self.dtype());
}

}  // namespace shunt
