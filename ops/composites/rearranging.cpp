// Copies that reorder, repeat or mask.
#include <algorithm>
#include <vector>

#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/dim_set.h>

namespace shunt {
namespace {

// Whether each element of a matrix lies on or below a diagonal.
Tensor at_or_below(const Tensor& self, int64_t diagonal) {
  triangle_shape(self);
  const TensorOptions counting =
      self.options().dtype(std::max(self.size(-2), self.size(-1)) < INT32_MAX / 2 ? kInt : kLong);
  diagonal = std::clamp(diagonal, -self.size(-2), self.size(-1));
  return arange(diagonal, diagonal + self.size(-2), counting).unsqueeze(1) >= arange(self.size(-1), counting);
}

// The sizes before the last three, and then these.
Dims after_batch(const Tensor& pictures, std::initializer_list<int64_t> sizes) {
  Dims all(pictures.sizes().first(pictures.dim() - 3));
  for (const int64_t size : sizes) all.push_back(size);
  return all;
}

void check_pictures(const Tensor& pictures, int64_t factor) {
  if (pictures.dim() < 3) fail("expected channels, rows and columns, but got {}", summary(pictures));
  if (factor < 1 || factor > INT32_MAX) fail("the factor must be positive and below 2^31, but is {}", factor);
}

Tensor rearranged(const Tensor& parts, IntArrayRef from, IntArrayRef to, IntArrayRef sizes) {
  return parts.movedim(from, to).clone(MemoryFormat::Contiguous).view(sizes);
}

}  // namespace

Tensor composite::stack(TensorList tensors, int64_t dim) {
  std::vector<Tensor> slices;
  slices.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    if (tensor.sizes() != tensors[0].sizes())
      fail("tensor {} has sizes {}, but the first has {}", slices.size(), tensor.sizes(), tensors[0].sizes());
    slices.push_back(tensor.unsqueeze(dim));
  }
  return cat(slices, dim);
}

Tensor composite::repeat(const Tensor& self, IntArrayRef repeats) {
  const int64_t added = std::ssize(repeats) - self.dim();
  if (added < 0) fail("expected a count for each of the {} dimensions, but got {}", self.dim(), repeats);
  Dims single;
  Dims tiled;
  Dims merged;
  for (int64_t d = 0; d < std::ssize(repeats); ++d) {
    const int64_t size = d < added ? 1 : self.size(d - added);
    merged.push_back(checked_numel({repeats[d], size}));
    for (const auto& [own, all] : {std::pair<int64_t, int64_t>{1, repeats[d]}, {size, size}}) {
      if (all == 1) continue;
      single.push_back(own);
      tiled.push_back(all);
    }
  }
  return _unsafe_view(self.view(single).expand(tiled).clone(MemoryFormat::Contiguous), merged);
}

Tensor composite::flip(const Tensor& self, IntArrayRef dims) {
  const DimSet flipped(dims, self.dim());
  Tensor result = self;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (flipped.has(d) && self.size(d) > 1)
      result = result.index_select(d, arange(self.size(d) - 1, -1, -1, self.options().dtype(kLong)));
  }
  return result.is_same(self) ? self.clone(MemoryFormat::Contiguous) : result;
}

Tensor composite::roll(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  if (dims.empty() && shifts.size() == 1)
    return _unsafe_view(composite::roll(self.reshape(self.numel()), shifts, 0), self.sizes());
  if (shifts.empty() || shifts.size() != dims.size())
    fail("expected a shift for each of the dimensions {}, but got {}", dims, shifts);
  Tensor result = self;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const int64_t size = self.size(dims[i]);
    const int64_t cut = size == 0 ? 0 : (size - (shifts[i] % size)) % size;
    if (cut > 0) result = cat({result.slice(dims[i], cut), result.slice(dims[i], 0, cut)}, dims[i]);
  }
  return result.is_same(self) ? self.clone() : result;
}

Tensor composite::tril(const Tensor& self, int64_t diagonal) {
  return shunt::where(at_or_below(self, diagonal), self, false).contiguous();
}

Tensor composite::triu(const Tensor& self, int64_t diagonal) {
  return shunt::where(at_or_below(self, std::max(diagonal, -INT64_MAX) - 1), false, self).contiguous();
}

Tensor composite::pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  const int64_t k = upscale_factor;
  check_pictures(self, k);
  if (self.size(-3) % (k * k) != 0) fail("{} channels are no multiple of {} squared", self.size(-3), k);
  const int64_t channels = self.size(-3) / (k * k);
  return rearranged(self.unflatten(-3, {channels, k, k}), {-4, -3}, {-3, -1},
                    after_batch(self, {channels, self.size(-2) * k, self.size(-1) * k}));
}

Tensor composite::pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  const int64_t k = downscale_factor;
  check_pictures(self, k);
  if (self.size(-2) % k != 0 || self.size(-1) % k != 0)
    fail("the rows and columns of {} are no multiples of {}", summary(self), k);
  const int64_t rows = self.size(-2) / k;
  const int64_t columns = self.size(-1) / k;
  return rearranged(self.unflatten(-2, {rows, k}).unflatten(-1, {columns, k}), {-3, -1}, {-4, -3},
                    after_batch(self, {self.size(-3) * k * k, rows, columns}));
}

Tensor composite::tile(const Tensor& self, IntArrayRef dims) {
  Dims repeats = Dims::filled(std::max<int64_t>(self.dim() - std::ssize(dims), 0), 1);
  for (const int64_t count : dims) repeats.push_back(count);
  return self.repeat(repeats);
}

Tensor composite::repeat_interleave(const Tensor& self, int64_t repeats, std::optional<int64_t> dim,
                                    std::optional<int64_t> output_size) {
  if (!dim) return shunt::repeat_interleave(self.flatten(), repeats, 0, output_size);
  if (repeats < 0) fail("repeats cannot be negative, but is {}", repeats);
  const int64_t size = checked_numel({self.size(*dim), repeats});
  if (output_size && *output_size != size) fail("output_size must be {}, but is {}", size, *output_size);
  const int64_t along = *dim < 0 ? *dim + self.dim() : *dim;
  const Tensor single = self.unsqueeze(along + 1);
  Dims sizes(single.sizes());
  sizes[along + 1] = repeats;
  return single.expand(sizes).clone(MemoryFormat::Contiguous).flatten(along, along + 1);
}

}  // namespace shunt
