#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/indexing.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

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

namespace {

// Along every dimension but `free`, the index may not be longer than the tensor.
void check_index_fits(const Tensor& index, const Tensor& tensor, int64_t free, std::string_view argument) {
  if (index.numel() == 0) return;
  if (index.dtype() != kLong && index.dtype() != kInt) fail("'index' must be int64 or int32, but is {}", index.dtype());
  const int64_t rank = std::max<int64_t>(index.dim(), 1);
  bool fits = rank == std::max<int64_t>(tensor.dim(), 1);
  for (int64_t d = 0; fits && d < rank; ++d) fits = d == free || length_along(index, d) <= length_along(tensor, d);
  if (!fits)
    fail("'index' has sizes {}, which do not fit in those of '{}', {}", index.sizes(), argument, tensor.sizes());
}

}  // namespace

TensorSpec gather_shape(const Tensor& self, int64_t dim, const Tensor& index) {
  check_index_fits(index, self, wrap_dim(dim, self.dim()), "self");
  return fresh(index.sizes(), self.dtype());
}

TensorSpec scatter_shape(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  if (src.dtype() != self.dtype()) fail("'src' must be {} as 'self' is, but is {}", self.dtype(), src.dtype());
  check_index_fits(index, self, wrap_dim(dim, self.dim()), "self");
  check_index_fits(index, src, -1, "src");
  if (self.numel() == 0 && index.numel() > 0) fail("cannot scatter into {}: it is empty", self.sizes());
  return like(self);
}

TensorSpec scatter_combine_shape(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                                 std::string_view reduce) {
  if (reduce != "prod" && reduce != "amax" && reduce != "amin")
    fail("'reduce' is sum, prod, mean, amax or amin, but got '{}'", reduce);
  return scatter_shape(self, dim, index, src);
}

}  // namespace shunt
