// Shape rules of losses.
#pragma once

#include <array>
#include <optional>

#include <shunt/ops/core/reduction.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

void check_reduction(int64_t reduction);

// The loss, and the sum of the targets' weights.
std::array<TensorSpec, 2> nll_loss_shape(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                                         int64_t reduction);
TensorSpec nll_loss_backward_shape(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                                   const std::optional<Tensor>& weight, int64_t reduction, const Tensor& total_weight);

std::array<TensorSpec, 3> cross_entropy_shape(const Tensor& self, const Tensor& target,
                                              const std::optional<Tensor>& weight, int64_t reduction);

}  // namespace shunt
