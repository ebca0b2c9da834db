// View rules: each takes the spec of `self` and gives the view's.
#pragma once

#include <optional>

#include <shunt/dispatcher/tensor/tensor_base.h>

namespace shunt {

// Replaces a -1, and checks the number of elements.
void infer_sizes(Dims& sizes, const Geometry& self);
// The same, but false where the numbers of elements differ.
bool try_infer_sizes(Dims& sizes, const Geometry& self);
// Checks the arguments of `narrow`.
int64_t first_of_narrow(IntArrayRef sizes, int64_t dim, int64_t start, int64_t length);
// Gives `view` the strides and offset that show the elements of `self` in its sizes; false if none do.
bool find_view_strides(const Geometry& self, Geometry& view);

TensorSpec resized_view(const TensorSpec& self, IntArrayRef size);
TensorSpec reshaped_copy_shape(const TensorSpec& self, IntArrayRef size);
TensorSpec retyped_view(const TensorSpec& self, ScalarType dtype);
TensorSpec strided_view(const TensorSpec& self, IntArrayRef size, IntArrayRef stride, std::optional<int64_t> offset);

TensorSpec transposed_view(const TensorSpec& self, int64_t dim0, int64_t dim1);
TensorSpec matrix_transposed_view(const TensorSpec& self);
TensorSpec permuted_view(const TensorSpec& self, IntArrayRef dims);
// Without `dims`, all of them.
TensorSpec squeezed_view(const TensorSpec& self, OptionalIntArrayRef dims = std::nullopt);
TensorSpec unsqueezed_view(const TensorSpec& self, int64_t dim);

TensorSpec expanded_view(const TensorSpec& self, IntArrayRef size);
TensorSpec selected_view(const TensorSpec& self, int64_t dim, int64_t index);
TensorSpec sliced_view(const TensorSpec& self, int64_t dim, std::optional<int64_t> start, std::optional<int64_t> end,
                       int64_t step);
TensorSpec diagonal_view(const TensorSpec& self, int64_t offset, int64_t dim1, int64_t dim2);
TensorSpec unfolded_view(const TensorSpec& self, int64_t dimension, int64_t size, int64_t step);

}  // namespace shunt
