// Shape rules of operators that make or copy tensors.
#pragma once

#include <optional>

#include <shunt/ops/core/tensor.h>

namespace shunt {

TensorSpec fresh(IntArrayRef size, std::optional<ScalarType> dtype, std::optional<MemoryFormat> format = std::nullopt);
TensorSpec fresh_floating(IntArrayRef size, std::optional<ScalarType> dtype);
TensorSpec fresh_strided(IntArrayRef size, IntArrayRef stride, std::optional<ScalarType> dtype);
// Without a dtype, the value's kind chooses: bool, int64 or float32.
TensorSpec full_shape(IntArrayRef size, const Scalar& value, std::optional<ScalarType> dtype);
TensorSpec arange_shape(const Scalar& start, const Scalar& end, const Scalar& step, std::optional<ScalarType> dtype);

// Dense, and in the stride order of `self` unless a format says otherwise.
TensorSpec like(const Tensor& self, std::optional<ScalarType> dtype = std::nullopt,
                std::optional<MemoryFormat> format = std::nullopt);
TensorSpec fill_shape(const Tensor& self, const Scalar& value);
TensorSpec fill_shape(const Tensor& self, const Tensor& value);
TensorSpec copy_shape(const Tensor& self, const Tensor& src);

TensorSpec flip_shape(const Tensor& self, IntArrayRef dims);
// What `flip` copies. No user's tensor has negative strides, but a backend's copy loops can take them.
TensorSpec reversed(const Tensor& self, IntArrayRef dims);
TensorSpec triangle_shape(const Tensor& self);
TensorSpec cat_shape(TensorList tensors, int64_t dim);
// As in ATen, `cat` passes over a tensor of sizes [0], whatever the rank of the others.
inline bool is_skipped_by_cat(const TensorBase& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

TensorSpec integers_shape(IntArrayRef size, int64_t low, int64_t high);

// Says which of three gradients a backward operator gives.
inline void check_output_mask(ArrayRef<bool> mask) {
  if (mask.size() != 3) fail("'output_mask' must have 3 elements, but has {}", mask.size());
}

}  // namespace shunt
