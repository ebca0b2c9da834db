// Shape rules of attention.
#pragma once

#include <shunt/ops/shapes/normalization.h>

namespace shunt {

std::array<TensorSpec, 2> attention_shape(const Tensor& query, const Tensor& key, const Tensor& value,
                                          const std::optional<Tensor>& bias);
void check_attention_backward(const Tensor& grad_output, const Tensor& query, const Tensor& key, const Tensor& value,
                              const std::optional<Tensor>& bias, const Tensor& output, const Tensor& logsumexp);

}  // namespace shunt
