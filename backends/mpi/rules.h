// The collectives' shape rules and derivatives.
#pragma once

#include <string_view>

#include <shunt/ops/core/tensor.h>

namespace dist {

shunt::TensorSpec reduced_shape(const shunt::Tensor& self, std::string_view reduce);
shunt::TensorSpec gathered_shape(const shunt::Tensor& self);
shunt::TensorSpec scattered_shape(const shunt::Tensor& self);
shunt::TensorSpec broadcast_shape(const shunt::Tensor& self, int64_t root);

// Of the sum of all ranks' losses.
shunt::Tensor all_reduce_gradient(const shunt::Tensor& grad, const shunt::Tensor& self, const shunt::Tensor& result,
                                  std::string_view reduce);
shunt::Tensor broadcast_gradient(const shunt::Tensor& grad, int64_t root);

}  // namespace dist
