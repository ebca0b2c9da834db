// Shape rules of operators that slide a window: convolution, pooling and resampling.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include <shunt/ops/core/tensor.h>

namespace shunt {

// One number for each of `rank` dimensions, where a single one stands for all.
Dims per_dimension(IntArrayRef numbers, int64_t rank, std::string_view argument);

// A window along one dimension.
struct Window {
  // Refuses numbers that are too small, or so large that they could overflow.
  Window(int64_t size, int64_t stride, int64_t padding, int64_t dilation = 1);

  constexpr int64_t reach() const { return ((size - 1) * dilation) + 1; }
  // Of the window at a position: the first place that it reads after the padding, and where it ends in that length.
  constexpr int64_t first_inside(int64_t position) const {
    const int64_t first = (position * stride) - padding;
    return first >= 0 ? first : first + ((dilation - 1 - first) / dilation * dilation);
  }
  constexpr int64_t end_inside(int64_t position, int64_t length) const {
    return std::min((position * stride) - padding + reach(), length);
  }
  // How many fit in a length; at least one must. With `ceil_mode`, the last may hang over the end.
  int64_t count(int64_t length, bool ceil_mode = false) const;

  int64_t size;
  int64_t stride;
  int64_t padding;
  int64_t dilation;
};

struct Convolution {
  // Checks the sizes of an input and a weight, and gives those of the output.
  Dims output_sizes(IntArrayRef input, IntArrayRef weight) const;

  IntArrayRef stride;
  IntArrayRef padding;
  IntArrayRef dilation;
  int64_t groups;
};

TensorSpec convolve_shape(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                          const Convolution& convolution);
TensorSpec convolve_input_shape(const Tensor& grad_output, const Tensor& weight, IntArrayRef input_size,
                                const Convolution& convolution);
TensorSpec convolve_weight_shape(const Tensor& grad_output, const Tensor& input, IntArrayRef weight_size,
                                 const Convolution& convolution);

// The input of a pool has channels before the pooled dimensions, and perhaps a batch before those.
void check_pooled(const Tensor& self, int64_t rank);

void check_gradient(const Tensor& grad_output, IntArrayRef sizes, ScalarType type);

// As a Window, whose padding may also be at most half its size.
Window pooling_window(int64_t size, int64_t stride, int64_t padding, int64_t dilation = 1);
std::array<TensorSpec, 2> max_pool_shape(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                                         IntArrayRef padding, IntArrayRef dilation, bool ceil_mode);

TensorSpec resample_shape(const Tensor& self, int64_t dim, int64_t size, IntArrayRef targets, IntArrayRef sources,
                          ArrayRef<double> weights);

}  // namespace shunt
