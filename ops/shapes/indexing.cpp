#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/indexing.h>
#include <shunt/ops/shapes/pointwise.h>

namespace shunt {

IndexedShape::IndexedShape(IntArrayRef self, OptionalTensorList indices) {
  if (indices.size() > self.size()) fail("got {} indices for the sizes {}", indices.size(), self);
  Dims indexed;
  for (std::size_t d = 0; d < self.size(); ++d) {
    if (d >= indices.size() || !given(indices[d])) {
      sizes.push_back(self[d]);
      continue;
    }
    const Tensor& index = *indices[d];
    if (index.dtype() != kLong && index.dtype() != kInt)
      fail("index {} must be int64, int32 or bool, but is {}", d, index.dtype());
    broadcast = broadcast_sizes(broadcast, index.sizes());
    indexed.push_back(static_cast<int64_t>(d));
  }
  if (indexed.empty()) fail("expected at least one index");
  for (const int64_t d : indexed) {
    if (self[d] == 0 && checked_numel(broadcast) > 0) fail("cannot index dimension {} of {}: it is empty", d, self);
  }
  position = indexed.back() - indexed[0] + 1 == std::ssize(indexed) ? indexed[0] : 0;
  for (std::size_t i = 0; i < broadcast.size(); ++i) sizes.insert(position + i, broadcast[i]);
}

TensorSpec index_shape(const Tensor& self, OptionalTensorList indices) {
  return fresh(IndexedShape(self.sizes(), indices).sizes, self.dtype());
}

TensorSpec index_put_shape(const Tensor& self, OptionalTensorList indices, const Tensor& values) {
  if (values.dtype() != self.dtype()) fail("'values' must be {} as 'self' is, but is {}", self.dtype(), values.dtype());
  check_broadcasts_to(values.sizes(), IndexedShape(self.sizes(), indices).sizes, "values");
  return like(self);
}

}  // namespace shunt
