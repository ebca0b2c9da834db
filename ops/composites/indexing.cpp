// Indexing with masks, slices and reductions, as _index, _index_put, gather and the scatters.
#include <limits>

#include <shunt/ops/autograd/formulas.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/indexing.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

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

// A vector of indices along one dimension. A tensor without dimensions counts as a vector.
struct Slices {
  Slices(const Tensor& self, int64_t along, const Tensor& index)
      : dim(wrap_dim(along, self.dim())), ranked(self.dim() == 0 ? self.unsqueeze(0) : self), indices(dim) {
    if (index.dim() > 1) fail("'index' must be a vector, but has sizes {}", index.sizes());
    indices.emplace_back(index.dim() == 1 ? index : index.unsqueeze(0));
    sizes = ranked.sizes();
    sizes[dim] = index.numel();
  }

  Tensor checked(const Tensor& source) const {
    Tensor values = source.dim() == 0 ? source.unsqueeze(0) : source;
    if (values.sizes() != sizes) fail("'source' must have the sizes {}, but has {}", sizes, source.sizes());
    return values;
  }

  int64_t dim;
  Tensor ranked;
  std::vector<std::optional<Tensor>> indices;
  Dims sizes;
};

// What changes nothing when it is combined with an element of that dtype.
Scalar identity_of(std::string_view reduce, ScalarType type) {
  if (reduce != "amax" && reduce != "amin") return reduce == "prod" ? 1 : 0;
  const bool least = reduce == "amax";
  if (is_floating(type)) return (least ? -1 : 1) * std::numeric_limits<double>::infinity();
  if (type == kBool || type == kByte) return least ? 0 : 255;
  const int64_t most = INT64_MAX >> (64 - (8 * element_size(type)));
  return least ? -most - 1 : most;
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

Tensor composite::index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  const Slices slices(self, dim, index);
  const Tensor selected = _index(slices.ranked, slices.indices, false);
  return self.dim() == 0 ? _unsafe_view(selected, {}) : selected;
}

Tensor& composite::index_add_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                              const Scalar& alpha) {
  Slices slices(self, dim, index);
  if (!self.is_floating_point()) check_fits(alpha, self.dtype(), "alpha");
  const Scalar factor =
      self.is_floating_point() ? alpha : (self.dtype() == kBool ? Scalar(alpha.to<bool>()) : alpha.to<int64_t>());
  _index_put_(slices.ranked, slices.indices, scaled(slices.checked(source), factor), true, false);
  return self;
}

Tensor composite::index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                            const Scalar& alpha) {
  Tensor copy = self.clone();
  return composite::index_add_(copy, dim, index, source, alpha);
}

Tensor& composite::index_copy_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  Slices slices(self, dim, index);
  _index_put_(slices.ranked, slices.indices, slices.checked(source), false, false);
  return self;
}

Tensor composite::index_copy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  Tensor copy = self.clone();
  return composite::index_copy_(copy, dim, index, source);
}

Tensor composite::scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return self.scatter(dim, index, self.new_full({}, value).expand(index.sizes()));
}

Tensor composite::scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                                 std::string_view reduce, bool include_self) {
  const Tensor start = include_self ? self : self.scatter(dim, index, identity_of(reduce, self.dtype()));
  if (reduce != "sum" && reduce != "mean") return _scatter_combine(start, dim, index, src, reduce);
  Tensor sums = start.scatter_add(dim, index, src);
  if (reduce == "sum") return sums;
  const TensorOptions counting = self.options().dtype(kLong);
  const Tensor counts = shunt::full(self.sizes(), include_self ? 1 : 0, counting)
                            .scatter_add_(dim, index, shunt::ones({}, counting).expand(index.sizes()))
                            .clamp_min(1);
  return self.is_floating_point() ? sums / counts : floor_divide(sums, counts).to(self.dtype());
}

Tensor composite::masked_select(const Tensor& self, const Tensor& mask) {
  check_mask(mask, "mask");
  const Dims sizes = broadcast_sizes(self.sizes(), mask.sizes());
  return self.expand(sizes).reshape(-1).index({mask.expand(sizes).reshape(-1)});
}

Tensor composite::masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source) {
  check_mask(mask, "mask");
  if (source.dtype() != self.dtype()) fail("'source' must be {} as 'self' is, but is {}", self.dtype(), source.dtype());
  const Dims sizes = broadcast_sizes(self.sizes(), mask.sizes());
  const Tensor holds = mask.expand(sizes).reshape(checked_numel(sizes));
  const Tensor taken = holds.cumsum(0);
  const Tensor positions =
      _checked(taken, taken <= source.numel(), "'source' has fewer elements than the mask selects");
  // Position 0 is for the elements before the first that is selected.
  const Tensor values = cat({source.new_zeros(1), source.reshape(source.numel())}).index_select(0, positions);
  return shunt::where(holds.view(sizes), values.view(sizes), self);
}

Tensor composite::one_hot(const Tensor& self, int64_t num_classes) {
  if (self.dtype() != kLong) fail("'self' must be int64, but is {}", self.dtype());
  if (num_classes == -1 ? self.numel() == 0 : num_classes < 1)
    fail("'num_classes' must be positive, or -1 where there are elements");
  Dims sizes = self.sizes();
  sizes.push_back(num_classes == -1 ? std::max<int64_t>(self.max().item<int64_t>(), 0) + 1 : num_classes);
  return self.new_zeros(sizes).scatter_(-1, self.unsqueeze(-1), 1);
}

}  // namespace shunt
