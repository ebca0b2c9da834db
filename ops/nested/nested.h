// Nested tensors: batches of components whose sizes may differ. Dimension 0 is the batch, and dimension d is a
// component's d - 1. Gradients pass through everything here, and through `unbind` and `to_padded_tensor`.
#pragma once

#include <optional>

#include <shunt/ops/core/tensor.h>

namespace shunt {

// A copy of tensors of one rank, dtype and device. The dimensions in which they differ are ragged, and so is the one
// that is named. If that leaves none, dimension 1 is.
Tensor nested_tensor(TensorList components, std::optional<int64_t> ragged_dim = std::nullopt);

// A copy of the first `lengths[i]` of each `padded[i]`, along a dimension of `padded`.
Tensor nested_tensor_from_padded(const Tensor& padded, const Tensor& lengths, int64_t ragged_dim = 1);

// A view of components that lie joined along their dimension `ragged_dim - 1`. Component i begins at `offsets[i]` and
// ends at `offsets[i + 1]`, or after `lengths[i]`, which leaves a hole.
Tensor nested_tensor_from_jagged(const Tensor& values, const Tensor& offsets,
                                 const std::optional<Tensor>& lengths = std::nullopt, int64_t ragged_dim = 1);

// The components joined along the ragged dimension, without holes: a view where strides allow one, else a copy.
// Unless just one dimension is ragged, it is a vector of all elements.
Tensor values(const Tensor& nested);
// Where each component begins in `values`, and where the last ends. It is int64, on the CPU.
Tensor offsets(const Tensor& nested);
// The sizes of each component, as a row of int64 on the CPU.
Tensor component_sizes(const Tensor& nested);

}  // namespace shunt
