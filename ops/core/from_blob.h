// Tensors on memory that somebody else owns.
#pragma once

#include <functional>

#include <shunt/ops/core/tensor.h>

namespace shunt {

using Deleter = std::function<void(void*)>;

// No copy is made. `deleter` gets `data` once the last tensor on it is gone; if this throws, it is not called.
// Without one, the memory must outlive those tensors. Without strides it is contiguous.
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, Deleter deleter, TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, Deleter deleter, TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options = {});

}  // namespace shunt
