// Between nested tensors and dense ones. All of it is made of dense operators, and so is differentiable and runs on
// any backend.
#pragma once

#include <optional>
#include <vector>

#include <shunt/ops/nested/handle.h>

namespace shunt::nested {

// A view of a buffer.
Tensor window_of(const Tensor& buffer, const Geometry& geometry);
Tensor component(const Tensor& self, int64_t i);
// What an argument gives to component `i` of a call whose nested tensors have `rank` dimensions. A dense one of that
// rank has the batch as dimension 0.
Tensor share_of(const Tensor& argument, int64_t i, int64_t rank);

// The elements of a dense nested tensor as a vector, in the order of memory. It is a view.
Tensor flat(const Tensor& self);
// The elements as a vector, component after component and each in row-major order. A view if it can be.
Tensor in_order(const Tensor& self);
// All components joined along the only ragged dimension, which comes first. It is a view, if strides can show that.
std::optional<Tensor> rows_view(const Tensor& self);
// The same, or else a copy.
Tensor rows_of(const Tensor& self);
// For each of those rows, the number of its component.
Tensor owners_of_rows(const Tensor& self);

// The nested tensor on a fresh dense result, whose memory has the components at those places.
Tensor adopt(const Tensor& result, Components::Shared components);
// A copy of dense tensors as components. With `keeps_strides`, each keeps the order of its dimensions in memory.
Tensor pack(TensorList components, const Dims& pattern, bool keeps_strides = false);
// The same, or the components stacked if the pattern has lost the ragged dimensions that `had_ragged` says it had.
Tensor pack_or_stack(TensorList components, const Dims& pattern, bool had_ragged);

// Writes all components in one operator, from a nested tensor of the same sizes.
void assign(const Tensor& self, const Tensor& source);

// The dimensions after the last ragged one, with all the others as one before them.
Tensor trailing_of(const Tensor& self);
// The reverse, for a result that has other sizes after its first.
Tensor from_trailing(const Tensor& result, const Tensor& self);

Dims padded_sizes(const Tensor& self);
// Contiguous, and of at least those sizes.
Tensor padded(const Tensor& self, const Scalar& padding, IntArrayRef sizes);
// A copy of the start of each of a dense tensor's slices, in those sizes.
Tensor unpadded(const Tensor& padded, const Components& sizes);
// Whether padding would leave the work in proportion to the elements.
bool is_cheap_to_pad(const Tensor& self);

// "[2, 4], [3, 4], ..."
std::string describe_sizes(const Tensor& tensor);

}  // namespace shunt::nested
