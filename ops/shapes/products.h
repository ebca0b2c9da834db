// Shape rules of matrix products.
#pragma once

#include <shunt/ops/core/tensor.h>

namespace shunt {

// For two matrices (rank 2), or two batches of them (rank 3).
TensorSpec product_shape(const Tensor& left, const Tensor& right, int64_t rank);
TensorSpec added_product_shape(const Tensor& self, const Tensor& left, const Tensor& right, int64_t rank);

}  // namespace shunt
