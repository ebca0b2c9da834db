// Views of nested tensors. Each applies a dense view's rule to the components, and leaves the buffer as it is.
#include <algorithm>

#include <shunt/ops/nested/dense.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/dim_set.h>
#include <shunt/ops/shapes/views.h>

namespace shunt {
namespace {

using nested::Components;
using nested::components_of;
using nested::kRagged;

// An untracked one has no base, whatever its source.
Tensor view_with(const Tensor& self, Components::Shared components, bool tracked = true) {
  const Tensor& buffer = nested::buffer_of(self);
  if (!tracked) return nested::nest(_unsafe_view(buffer, buffer.numel()), std::move(components));
  return nested::as_view_of(self, nested::nest(buffer.alias(), std::move(components)));
}

template <class Rule>
Components::Shared viewed(const Tensor& self, const Rule& rule, bool generic = true,
                          const std::optional<Dims>& pattern = std::nullopt) {
  return components_of(self).viewed([&](const Geometry& one) { return rule(TensorSpec{one}).geometry; }, generic,
                                    pattern);
}

// As a component counts it.
int64_t own_dim(int64_t dim, int64_t rank) {
  if (wrap_dim(dim, rank) == 0) fail("dimension 0 is the batch of a nested tensor, and must stay where it is");
  return wrap_dim(dim, rank) - 1;
}

// The sizes that each component is to get.
class Target {
 public:
  Target(const Tensor& self, IntArrayRef sizes) : source_(components_of(self)) {
    if (sizes.empty() || (sizes[0] != -1 && sizes[0] != source_.count()))
      fail("the first of the sizes {} must be the batch's, {}, or -1", sizes, source_.count());
    pattern_ = Dims(sizes.subspan(1));
    keeps_ = std::ranges::count(pattern_, -1) > 1;
    for (int64_t d = 0; keeps_ && d < std::ssize(pattern_); ++d) {
      if (pattern_[d] != -1) continue;
      if (d >= source_.dim())
        fail("each -1 in {} keeps the size at its place, but the tensor has {} dimensions", sizes, self.dim());
      pattern_[d] = source_.pattern()[d];
    }
  }

  Dims sizes_for(const Geometry& one) const {
    Dims sizes = pattern_;
    for (std::size_t d = 0; keeps_ && d < sizes.size(); ++d) sizes[d] = sizes[d] == -1 ? one.sizes[d] : sizes[d];
    return sizes;
  }

  // Null unless one view serves every length.
  Components::Shared generic_view() const {
    const Geometry* probe = source_.probe();
    if (probe == nullptr || pattern_.empty()) return {};
    Geometry wanted{sizes_for(*probe), {}};
    if (!try_infer_sizes(wanted.sizes, *probe) || !find_view_strides(*probe, wanted)) return {};
    return source_.with_probe(wanted);
  }

  bool is_view() const {
    if (generic_view()) return true;
    bool exists = true;
    for (int64_t i = 0; i < source_.count(); ++i) {
      Geometry wanted{sizes_for(source_[i]), {}};
      infer_sizes(wanted.sizes, source_[i]);
      exists = exists && find_view_strides(source_[i], wanted);
    }
    return exists;
  }

  Components::Shared view(const Tensor& self) const {
    if (Components::Shared generic = generic_view()) return generic;
    return viewed(
        self, [&](const TensorSpec& one) { return resized_view(one, sizes_for(one.geometry)); }, false, pattern_);
  }

 private:
  const Components& source_;
  Dims pattern_;
  bool keeps_;
};

// Sizes that say for each component what `wanted` does, if there are any.
std::optional<Dims> as_sizes(const Tensor& self, const Components& wanted) {
  Dims sizes = wanted.pattern();
  sizes.insert(0, wanted.count());
  const auto ragged = std::ranges::count(sizes, kRagged);
  if (ragged > 1 || std::ranges::count(sizes, 0) > 0 || wanted.count() != self.size(0)) return std::nullopt;
  const Components& own = components_of(self);
  const bool follows = own.probe() != nullptr && wanted.probe() != nullptr &&
                       self.numel() == wanted.total(wanted.dim()) && own.rows().has_lengths_of(wanted.rows());
  return follows ? std::optional(sizes) : std::nullopt;
}

// With the sizes that `size_of(i)` gives for each component. Only with `may_copy` can it be a copy.
template <class SizesOf>
Tensor resized_each(const Tensor& self, const Dims& pattern, bool may_copy, const SizesOf& sizes_of) {
  const Components& components = components_of(self);
  std::vector<Geometry> each;
  for (int64_t i = 0; i < components.count(); ++i) {
    Geometry wanted{sizes_of(i), {}};
    infer_sizes(wanted.sizes, components[i]);
    if (may_copy && !find_view_strides(components[i], wanted)) {
      const Tensor copy = resized_each(self.clone(MemoryFormat::Contiguous), pattern, false, sizes_of);
      return view_with(copy, nested::shared(components_of(copy)), false);
    }
    each.push_back(resized_view({components[i]}, wanted.sizes).geometry);
  }
  return view_with(self, Components::at(std::move(each), pattern));
}

Tensor resized_as(const Tensor& self, const Tensor& other, bool may_copy) {
  if (!other.is_nested()) return may_copy ? self.reshape(other.sizes()) : self.view(other.sizes());
  const Components& wanted = components_of(other);
  if (const auto sizes = as_sizes(self, wanted)) return may_copy ? self.reshape(*sizes) : self.view(*sizes);
  if (wanted.count() != components_of(self).count())
    fail("cannot arrange {} components as {}", self.size(0), wanted.count());
  return resized_each(self, wanted.pattern(), may_copy, [&](int64_t i) { return wanted[i].sizes; });
}

// `change` takes a component's sizes, or the pattern, to the new ones.
template <class Change>
Tensor regrouped(const Tensor& self, bool may_copy, const Change& change) {
  const Components& components = components_of(self);
  const Dims pattern = change(components.pattern());
  if (std::ranges::count(pattern, kRagged) > 1 || std::ranges::count(pattern, 0) > 0)
    return resized_each(self, pattern, may_copy, [&](int64_t i) { return change(components[i].sizes); });
  Dims sizes = pattern;
  sizes.insert(0, components.count());
  return may_copy ? self.reshape(sizes) : self.view(sizes);
}

}  // namespace

Tensor composite::view_nested(const Tensor& self, IntArrayRef size) {
  return view_with(self, Target(self, size).view(self));
}

Tensor composite::unsafe_view_nested(const Tensor& self, IntArrayRef size) {
  return view_with(self, Target(self, size).view(self), false);
}

Tensor composite::reshape_nested(const Tensor& self, IntArrayRef shape) {
  if (self.is_contiguous() || Target(self, shape).is_view()) return self.view(shape);
  return _unsafe_view(self.clone(MemoryFormat::Contiguous), shape);
}

Tensor composite::view_as_nested(const Tensor& self, const Tensor& other) { return resized_as(self, other, false); }

Tensor composite::reshape_as_nested(const Tensor& self, const Tensor& other) { return resized_as(self, other, true); }

Tensor composite::flatten_nested(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  if (wrap_dim(start_dim, self.dim()) == wrap_dim(end_dim, self.dim())) return self;
  const int64_t first = own_dim(start_dim, self.dim());
  const int64_t last = own_dim(end_dim, self.dim());
  if (first > last) fail("start_dim {} comes after end_dim {}", start_dim, end_dim);
  return regrouped(self, true, [&](Dims sizes) {
    for (int64_t d = last; d > first; --d) {
      sizes[first] = sizes[first] == kRagged || sizes[d] == kRagged ? kRagged : sizes[first] * sizes[d];
      sizes.erase(d);
    }
    return sizes;
  });
}

Tensor composite::unflatten_nested(const Tensor& self, int64_t dim, IntArrayRef sizes) {
  if (sizes.empty()) fail("'sizes' cannot be empty");
  const int64_t own = own_dim(dim, self.dim());
  if (std::ranges::count(sizes, -1) > 1) fail("only one of the sizes {} may be -1", sizes);
  return regrouped(self, false, [&](Dims all) {
    Dims parts = sizes;
    if (all[own] != kRagged) infer_sizes(parts, Geometry::contiguous(all[own]));
    all.erase(own);
    for (int64_t d = own; const int64_t part : parts) all.insert(d++, part);
    return all;
  });
}

Tensor composite::alias_nested(const Tensor& self) { return view_with(self, nested::shared(components_of(self))); }

Tensor composite::detach_nested(const Tensor& self) {
  return nested::nest(nested::buffer_of(self).detach(), nested::shared(components_of(self)));
}

Tensor composite::transpose_nested(const Tensor& self, int64_t dim0, int64_t dim1) {
  if (wrap_dim(dim0, self.dim()) == wrap_dim(dim1, self.dim())) return self.alias();
  const int64_t a = own_dim(dim0, self.dim());
  const int64_t b = own_dim(dim1, self.dim());
  return view_with(self, viewed(self, [&](const TensorSpec& one) { return transposed_view(one, a, b); }));
}

Tensor composite::permute_nested(const Tensor& self, IntArrayRef dims) {
  if (std::ssize(dims) != self.dim()) fail("{} is no order of {} dimensions", dims, self.dim());
  static_cast<void>(DimSet(dims, self.dim()));
  Dims order(dims.subspan(1));
  for (int64_t& dim : order) dim = own_dim(dim, self.dim());
  return view_with(self, viewed(self, [&](const TensorSpec& one) { return permuted_view(one, order); }));
}

// A ragged dimension stays, whatever its sizes are, and so does the batch.
Tensor composite::squeeze_nested(const Tensor& self, IntArrayRef dim) {
  const DimSet chosen(dim, self.dim());
  if (chosen.has(0) && self.size(0) == 1) own_dim(0, self.dim());
  Dims dims;
  for (int64_t d = 1; d < self.dim(); ++d) {
    if (chosen.has(d) && self.sizes()[d] == 1) dims.push_back(d - 1);
  }
  return view_with(self, viewed(self, [&](const TensorSpec& one) { return squeezed_view(one, IntArrayRef(dims)); }));
}

Tensor composite::squeeze_nested(const Tensor& self, int64_t dim) { return squeeze_nested(self, IntArrayRef(dim)); }

Tensor composite::squeeze_nested(const Tensor& self) {
  Dims all;
  for (int64_t d = 1; d < self.dim(); ++d) all.push_back(d);
  return squeeze_nested(self, all);
}

Tensor composite::unsqueeze_nested(const Tensor& self, int64_t dim) {
  const int64_t own = own_dim(dim, self.dim() + 1);
  return view_with(self, viewed(self, [&](const TensorSpec& one) { return unsqueezed_view(one, own); }));
}

Tensor composite::select_nested(const Tensor& self, int64_t dim, int64_t index) {
  const int64_t own = wrap_dim(dim, self.dim()) - 1;
  if (own >= 0) {
    return view_with(self, viewed(
                               self, [&](const TensorSpec& one) { return selected_view(one, own, index); },
                               !components_of(self).is_ragged(own)));
  }
  const int64_t count = self.size(0);
  if (index < -count || index >= count) fail("index {} is out of range for a batch of {}", index, count);
  return nested::as_view_of(self, nested::component(self, index < 0 ? index + count : index));
}

Tensor composite::slice_nested(const Tensor& self, int64_t dim, std::optional<int64_t> start,
                               std::optional<int64_t> end, int64_t step) {
  const Components& components = components_of(self);
  const int64_t own = wrap_dim(dim, self.dim()) - 1;
  if (own < 0) {
    const Geometry batch = sliced_view({Geometry::contiguous(components.count())}, 0, start, end, step).geometry;
    return view_with(self, components.part(batch.offset, batch.sizes[0], step));
  }
  const auto rule = [&](const TensorSpec& one) { return sliced_view(one, own, start, end, step); };
  return view_with(self,
                   components.is_ragged(own) ? viewed(self, rule, false, components.pattern()) : viewed(self, rule));
}

Tensor composite::narrow_nested(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  const Components& components = components_of(self);
  const int64_t own = wrap_dim(dim, self.dim()) - 1;
  if (own < 0 || !components.is_ragged(own)) return composite::narrow(self, dim, start, length);
  const auto rule = [&](const TensorSpec& one) {
    const int64_t first = first_of_narrow(one.geometry.sizes, own, start, length);
    return sliced_view(one, own, first, first + length, 1);
  };
  return view_with(self, viewed(self, rule, false, components.pattern()));
}

}  // namespace shunt
