// Shape rules of operators that work along dimensions.
#pragma once

#include <array>
#include <optional>

#include <shunt/ops/core/tensor.h>
#include <shunt/ops/shapes/dim_set.h>

namespace shunt {

Dims reduced_sizes(IntArrayRef sizes, DimSet dims, bool keepdim);
// How many elements go into each result.
int64_t reduced_count(IntArrayRef sizes, DimSet dims);

void check_floating(const Tensor& tensor, std::string_view argument);

// Bool and integers are summed as int64.
TensorSpec sum_shape(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype);
TensorSpec arg_extreme_shape(const Tensor& self, std::optional<int64_t> dim, bool keepdim);
TensorSpec softmax_shape(const Tensor& self, int64_t dim, bool half_to_float);
TensorSpec softmax_backward_shape(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType input_dtype);

TensorSpec extreme_shape(const Tensor& self, IntArrayRef dim, bool keepdim);
TensorSpec scan_shape(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype);
TensorSpec recurrence_shape(const Tensor& factors, const Tensor& terms, int64_t dim);
std::array<TensorSpec, 2> topk_shape(const Tensor& self, int64_t k, int64_t dim);

// A tensor without dimensions counts as one element along dimension 0.
inline int64_t length_along(const Tensor& tensor, int64_t dim) {
  dim = wrap_dim(dim, tensor.dim());
  return tensor.dim() == 0 ? 1 : tensor.sizes()[dim];
}

}  // namespace shunt
