// Shape rules of indexing with tensors.
#pragma once

#include <shunt/ops/core/tensor.h>

namespace shunt {

// What `self[indices]` selects.
struct IndexedShape {
  // Each index is absent, or holds integers.
  IndexedShape(IntArrayRef self, OptionalTensorList indices);

  Dims sizes;      // Of the selection.
  Dims broadcast;  // Of the indices together.
  // Where those lie in the selection: in the place of the indexed dimensions if they are adjacent, else first.
  int64_t position = 0;
};

TensorSpec index_shape(const Tensor& self, OptionalTensorList indices);
TensorSpec index_put_shape(const Tensor& self, OptionalTensorList indices, const Tensor& values);

TensorSpec gather_shape(const Tensor& self, int64_t dim, const Tensor& index);
TensorSpec scatter_shape(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src);
TensorSpec scatter_combine_shape(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                                 std::string_view reduce);

}  // namespace shunt
