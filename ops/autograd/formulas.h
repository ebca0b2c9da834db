// The derivatives that are too long for a line of YAML. They are made of operators, and so differentiable again.
#pragma once

#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include <shunt/ops/core/tensor.h>

namespace shunt {

inline Tensor scaled(const Tensor& tensor, const Scalar& factor) { return factor.equals(1) ? tensor : tensor * factor; }

// Tells the generator that a formula needs only the sizes and dtypes of a list, which is then saved without data.
inline TensorList shapes_of(TensorList tensors) { return tensors; }
inline const Tensor& shapes_of(const Tensor& tensor) { return tensor; }

// Tells the generator that a formula takes a gradient as undefined, and not as zeros, where none has arrived.
inline const Tensor& if_any(const Tensor& gradient) { return gradient; }

// A reduction's gradient, repeated along the dimensions that were reduced.
Tensor spread(const Tensor& grad, IntArrayRef sizes, OptionalIntArrayRef dims, bool keepdim);

// The same in the sizes of a nested tensor, whose data it does not read.
Tensor spread_nested(const Tensor& grad, const Tensor& like, OptionalIntArrayRef dims, bool keepdim);

// left * right, column-major if `operand` is, so that a weight used transposed gets its gradient in its own layout.
Tensor product_like(const Geometry& operand, const Tensor& left, const Tensor& right);

std::vector<Tensor> cat_gradients(const Tensor& grad, TensorList tensors, int64_t dim);

// 1 / x, but 0 at 0, where a norm or an angle has no slope.
Tensor reciprocal_or_zero(const Tensor& x);
// For base ^ exponent by its exponent, given the gradient times the result.
Tensor power_gradient(const Tensor& weighted, const Scalar& base, const Tensor& exponent);
Tensor halved_at_ties(const Tensor& grad, const Tensor& a, const Tensor& b);
Tensor gelu_tanh_gradient(const Tensor& grad, const Tensor& self);

Tensor extreme_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, IntArrayRef dims, bool keepdim);
// For each element, the product of the others along a dimension. It divides by nothing, so zeros are no exception.
Tensor product_of_others(const Tensor& self, int64_t dim);
std::tuple<Tensor, Tensor> recurrence_gradients(const Tensor& grad, const Tensor& factors, const Tensor& result,
                                                int64_t dim);

// With zeros after the end of each dimension.
Tensor padded_to(const Tensor& tensor, IntArrayRef sizes);
std::tuple<Tensor, Tensor> scatter_combine_gradients(const Tensor& grad, const Tensor& self, int64_t dim,
                                                     const Tensor& index, const Tensor& src, std::string_view reduce,
                                                     const Tensor& result);

std::tuple<Tensor, Tensor, Tensor> normalize_gradients(const Tensor& grad, const Tensor& input,
                                                       const std::optional<Tensor>& weight, const Tensor& mean,
                                                       const Tensor& rstd, bool per_channel, bool centered, double eps,
                                                       ArrayRef<bool> wanted);
Tensor cross_entropy_gradient(const Tensor& grad, const Tensor& of_log_p, const Tensor& log_p, const Tensor& target,
                              const std::optional<Tensor>& weight, int64_t reduction, int64_t ignore_index,
                              const Tensor& total_weight);
Tensor sum_but_channels(const Tensor& grad);

Tensor index_gradient(const Tensor& grad, IntArrayRef sizes, OptionalTensorList indices);
// The gradient of pooling the last `rank` dimensions.
Tensor unpooled(const Tensor& grad, const Tensor& indices, IntArrayRef sizes, int64_t rank);

}  // namespace shunt
