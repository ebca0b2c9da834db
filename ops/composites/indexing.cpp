// Indexing with masks, as indexing with integers.
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>

namespace shunt {
namespace {

std::vector<std::optional<Tensor>> without_masks(const Tensor& self, OptionalTensorList indices) {
  std::vector<std::optional<Tensor>> integers;
  for (const std::optional<Tensor>& index : indices) {
    if (!given(index) || (index->dtype() != kBool && index->dtype() != kByte)) {
      integers.push_back(index);
      continue;
    }
    const std::size_t first = integers.size();
    if (index->dim() == 0 || first + index->dim() > self.sizes().size() ||
        index->sizes() != self.sizes().subspan(first, index->dim())) {
      fail("a mask of sizes {} does not fit {} at dimension {}", index->sizes(), self.sizes(), first);
    }
    for (Tensor& column : index->nonzero().unbind(1)) integers.emplace_back(std::move(column));
  }
  return integers;
}

}  // namespace

Tensor composite::index(const Tensor& self, OptionalTensorList indices) {
  return _index(self, without_masks(self, indices));
}

Tensor composite::index_put(const Tensor& self, OptionalTensorList indices, const Tensor& values, bool accumulate) {
  return _index_put(self, without_masks(self, indices), values, accumulate);
}

Tensor& composite::index_put_(Tensor& self, OptionalTensorList indices, const Tensor& values, bool accumulate) {
  return _index_put_(self, without_masks(self, indices), values, accumulate);
}

}  // namespace shunt
