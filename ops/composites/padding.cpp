// Padding with a number, or with a tensor's own edges.
#include <algorithm>
#include <vector>

#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>

namespace shunt {
namespace {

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
