// Copies that reorder, repeat or pad.
#include <algorithm>
#include <vector>

#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/dim_set.h>

namespace shunt {
namespace {

// Whether each element of a matrix lies on or below a diagonal.
Tensor at_or_below(const Tensor& self, int64_t diagonal) {
  if (self.dim() < 2) fail("expected a matrix or a batch of them, but got {}", self.sizes());
  const TensorOptions counting = self.options().dtype(kLong);
  diagonal = std::clamp(diagonal, -self.size(-2), self.size(-1));
  return arange(diagonal, diagonal + self.size(-2), counting).unsqueeze(1) >= arange(self.size(-1), counting);
}

// The size of a padded dimension.
int64_t padded_size(int64_t size, int64_t before, int64_t after) {
  int64_t padded = 0;
  if (__builtin_add_overflow(size, before, &padded) || __builtin_add_overflow(padded, after, &padded) || padded < 0 ||
      before < -size || after < -size) {
    fail("cannot pad a size of {} by {} and {}", size, before, after);
  }
  return padded;
}

enum class Edge : std::uint8_t { Reflect, Replicate, Circular };

Tensor pad_from_edges(const Tensor& self, IntArrayRef padding, int64_t rank, Edge edge) {
  if (std::ssize(padding) != 2 * rank || rank == 0 || (self.dim() != rank + 1 && self.dim() != rank + 2)) {
    fail("cannot pad {} by {}: expected {} amounts, and one or two dimensions before the padded ones", self.sizes(),
         padding, 2 * rank);
  }
  Tensor padded = self;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t size = self.size(-1 - i);
    const int64_t before = padding[2 * i];
    const int64_t after = padding[(2 * i) + 1];
    const int64_t length = padded_size(size, before, after);
    const int64_t most = edge == Edge::Reflect ? size - 1 : size;
    if (size == 0 || length == 0 || (edge != Edge::Replicate && std::max(before, after) > most))
      fail("a size of {} is too small to pad by {} and {}", size, before, after);
    const int64_t dim = -1 - i;
    const Tensor kept = padded.slice(dim, std::max<int64_t>(-before, 0), size + std::min<int64_t>(after, 0));
    const auto border = [&](int64_t count, bool is_first) {
      // What a negative amount cuts is not part of the circle, but is still reflected.
      if (edge == Edge::Circular) return is_first ? kept.narrow(dim, -count, count) : kept.narrow(dim, 0, count);
      if (edge == Edge::Reflect) return padded.narrow(dim, is_first ? 1 : size - 1 - count, count).flip(dim);
      Dims sizes = padded.sizes();
      sizes[sizes.size() + dim] = count;
      return padded.narrow(dim, is_first ? 0 : -1, 1).expand(sizes);
    };
    std::vector<Tensor> parts{kept};
    if (before > 0) parts.insert(parts.begin(), border(before, true));
    if (after > 0) parts.push_back(border(after, false));
    padded = cat(parts, dim);
  }
  return padded.contiguous();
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
  return shunt::where(at_or_below(self, diagonal), self, false);
}

Tensor composite::triu(const Tensor& self, int64_t diagonal) {
  return shunt::where(at_or_below(self, std::max(diagonal, -INT64_MAX) - 1), false, self);
}

Tensor composite::constant_pad_nd(const Tensor& self, IntArrayRef pad, const Scalar& value) {
  if (pad.size() % 2 != 0 || std::ssize(pad) > 2 * self.dim())
    fail("expected two amounts for each of up to {} dimensions, but got {}", self.dim(), pad);
  Dims sizes = self.sizes();
  for (std::size_t i = 0; i < pad.size(); i += 2) {
    int64_t& size = sizes[sizes.size() - 1 - (i / 2)];
    size = padded_size(size, pad[i], pad[i + 1]);
  }
  Tensor padded = self.new_full(sizes, value);
  Tensor source = self;
  Tensor target = padded;
  for (int64_t i = 0; i < std::ssize(pad); i += 2) {
    const int64_t dim = -1 - (i / 2);
    source = source.slice(dim, std::max<int64_t>(-pad[i], 0), self.size(dim) + std::min<int64_t>(pad[i + 1], 0));
    const int64_t first = std::max<int64_t>(pad[i], 0);
    target = target.slice(dim, first, first + source.size(dim));
  }
  target.copy_(source);
  return padded;
}

Tensor composite::pad(const Tensor& self, IntArrayRef pad, std::string_view mode, std::optional<double> value) {
  if (mode == "constant") return shunt::constant_pad_nd(self, pad, value.value_or(0));
  if (value.value_or(0) != 0) fail("the mode '{}' takes no value", mode);
  if (mode == "reflect") return pad_from_edges(self, pad, std::ssize(pad) / 2, Edge::Reflect);
  if (mode == "replicate") return pad_from_edges(self, pad, std::ssize(pad) / 2, Edge::Replicate);
  if (mode == "circular") return pad_from_edges(self, pad, std::ssize(pad) / 2, Edge::Circular);
  fail("'mode' is constant, reflect, replicate or circular, but got '{}'", mode);
}

Tensor composite::reflection_pad1d(const Tensor& self, IntArrayRef padding) {
  return pad_from_edges(self, padding, 1, Edge::Reflect);
}
Tensor composite::reflection_pad2d(const Tensor& self, IntArrayRef padding) {
  return pad_from_edges(self, padding, 2, Edge::Reflect);
}
Tensor composite::reflection_pad3d(const Tensor& self, IntArrayRef padding) {
  return pad_from_edges(self, padding, 3, Edge::Reflect);
}
Tensor composite::replication_pad1d(const Tensor& self, IntArrayRef padding) {
  return pad_from_edges(self, padding, 1, Edge::Replicate);
}
Tensor composite::replication_pad2d(const Tensor& self, IntArrayRef padding) {
  return pad_from_edges(self, padding, 2, Edge::Replicate);
}
Tensor composite::replication_pad3d(const Tensor& self, IntArrayRef padding) {
  return pad_from_edges(self, padding, 3, Edge::Replicate);
}

}  // namespace shunt
