// Reductions that are made of other operators.
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {

Tensor composite::sum(const Tensor& self, std::optional<ScalarType> dtype) {
  return self.sum(std::nullopt, false, dtype);
}

Tensor composite::sum_to_size(const Tensor& self, IntArrayRef size) {
  check_broadcasts_to(size, self.sizes(), "size");
  const int64_t added = self.dim() - std::ssize(size);
  Dims dims;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (d < added || size[d - added] != self.size(d)) dims.push_back(d);
  }
  if (dims.empty()) return self;
  if (std::ssize(dims) == added) return self.sum(dims);
  return added == 0 ? self.sum(dims, true) : _unsafe_view(self.sum(dims, true), size);
}

Tensor composite::mean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  const ScalarType type = dtype.value_or(self.dtype());
  if (!is_floating(type)) fail("the mean of {} needs a floating dtype; pass one", type);
  const int64_t count = reduced_count(self.sizes(), DimSet::reduced(dim, self.dim()));
  // A half type could not hold the sum.
  return is_half(type) ? (self.sum(dim, keepdim, kFloat) / count).to(type) : self.sum(dim, keepdim, type) / count;
}

Tensor composite::mean(const Tensor& self, std::optional<ScalarType> dtype) {
  return composite::mean(self, std::nullopt, false, dtype);
}

Tensor composite::softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return dtype ? _softmax(self.to(*dtype), dim, false) : _softmax(self, dim, false);
}

Tensor composite::log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return dtype ? _log_softmax(self.to(*dtype), dim, false) : _log_softmax(self, dim, false);
}

}  // namespace shunt
