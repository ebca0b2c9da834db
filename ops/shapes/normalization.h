// Shape rules of normalization and attention.
#pragma once

#include <array>
#include <optional>

#include <shunt/ops/core/tensor.h>

namespace shunt {

// What statistics of that floating dtype are kept in.
inline ScalarType statistics_type(ScalarType dtype) { return is_half(dtype) ? kFloat : dtype; }

std::array<TensorSpec, 4> normalize_shape(const Tensor& input, const std::optional<Tensor>& weight,
                                          const std::optional<Tensor>& bias, bool per_channel);
void check_normalize_backward(const Tensor& grad_output, const Tensor& input, const std::optional<Tensor>& weight,
                              const Tensor& mean, const Tensor& rstd, bool per_channel, ArrayRef<bool> output_mask);

std::array<TensorSpec, 2> attention_shape(const Tensor& query, const Tensor& key, const Tensor& value,
                                          const std::optional<Tensor>& bias);
void check_attention_backward(const Tensor& grad_output, const Tensor& query, const Tensor& key, const Tensor& value,
                              const std::optional<Tensor>& bias, const Tensor& output, const Tensor& logsumexp);

}  // namespace shunt
