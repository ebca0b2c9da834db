// Shape rules of normalization.
#pragma once

#include <array>
#include <optional>

#include <shunt/ops/core/tensor.h>

namespace shunt {

// What statistics of that floating dtype are kept in.
inline ScalarType statistics_type(ScalarType dtype) { return is_half(dtype) ? kFloat : dtype; }

inline void check_sizes(const Tensor& tensor, IntArrayRef sizes, std::string_view argument) {
  if (tensor.sizes() != sizes) fail("'{}' must have the sizes {}, but has {}", argument, sizes, tensor.sizes());
}

std::array<TensorSpec, 4> normalize_shape(const Tensor& input, const std::optional<Tensor>& weight,
                                          const std::optional<Tensor>& bias, bool per_channel);
void check_normalize_backward(const Tensor& grad_output, const Tensor& input, const std::optional<Tensor>& weight,
                              const Tensor& mean, const Tensor& rstd, bool per_channel, ArrayRef<bool> output_mask);

}  // namespace shunt
