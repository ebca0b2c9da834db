// Copying and filling without a dispatch, for kernels.
#pragma once

#include <shunt/ops/core/tensor.h>

namespace shunt::cuda {

// `from` broadcasts to `to`. Either may be on the CPU or on another GPU.
void copy_elements(const Tensor& to, const Tensor& from, bool non_blocking = false);
void fill_elements(const Tensor& to, const Scalar& value);

// A tensor without history on the same memory, with other sizes and strides, which begins `further` elements on.
Tensor rearranged(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides, int64_t further = 0);
// The same, broadcast.
Tensor expanded(const Tensor& tensor, IntArrayRef sizes);

}  // namespace shunt::cuda
