// The derivatives that are too long for a line of YAML. They are made of operators, and so differentiable again.
#pragma once

#include <vector>

#include <shunt/ops/core/tensor.h>

namespace shunt {

inline Tensor scaled(const Tensor& tensor, const Scalar& factor) { return factor.equals(1) ? tensor : tensor * factor; }

// Tells the generator that a formula needs only the sizes and dtypes of a list, which is then saved without data.
inline TensorList shapes_of(TensorList tensors) { return tensors; }

// A reduction's gradient, repeated along the dimensions that were reduced.
Tensor spread(const Tensor& grad, IntArrayRef sizes, OptionalIntArrayRef dims, bool keepdim);

// left * right, column-major if `operand` is, so that a weight used transposed gets its gradient in its own layout.
Tensor product_like(const Geometry& operand, const Tensor& left, const Tensor& right);

std::vector<Tensor> cat_gradients(const Tensor& grad, TensorList tensors, int64_t dim);

}  // namespace shunt
