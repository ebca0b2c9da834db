#include <numeric>
#include <utility>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/tensor/geometry.h>

namespace shunt {
namespace {

std::size_t rank_of(MemoryFormat format) { return format == MemoryFormat::ChannelsLast ? 4 : 5; }

}  // namespace

Geometry Geometry::dense(IntArrayRef sizes, IntArrayRef order) {
  Geometry geometry{sizes, sizes};
  std::uint64_t step = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    geometry.strides[order[i]] = static_cast<int64_t>(step);
    step *= static_cast<std::uint64_t>(sizes[order[i]] > 1 ? sizes[order[i]] : 1);
  }
  return geometry;
}

Geometry Geometry::formatted(IntArrayRef sizes, MemoryFormat format) {
  if (format == MemoryFormat::Contiguous) return contiguous(sizes);
  if (format == MemoryFormat::Preserve) fail("preserve_format names no layout here; choose another memory format");
  if (sizes.size() != rank_of(format)) fail("{} needs {} dimensions, but got {}", format, rank_of(format), sizes);
  return format == MemoryFormat::ChannelsLast ? dense(sizes, {0, 2, 3, 1}) : dense(sizes, {0, 2, 3, 4, 1});
}

int64_t Geometry::extent() const {
  int64_t last = offset;
  bool overflow = false;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] == 0) return 0;
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(sizes[d] - 1, strides[d], &reach) || __builtin_add_overflow(last, reach, &last);
  }
  if (overflow || last >= INT64_MAX / 8) fail("{} reach further than any storage", *this);
  return last + 1;
}

bool Geometry::is_contiguous(MemoryFormat format) const {
  if (format == MemoryFormat::Preserve) format = MemoryFormat::Contiguous;
  if (format != MemoryFormat::Contiguous && sizes.size() != rank_of(format)) return false;
  Geometry packed = formatted(sizes, format);
  packed.offset = offset;
  return same_places(packed);
}

bool Geometry::is_dense() const {
  Geometry packed = dense(sizes, stride_order());
  packed.offset = offset;
  return same_places(packed);
}

Dims Geometry::stride_order() const {
  Dims order = Dims::filled(sizes.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  const auto telling = [&](int64_t d) { return sizes[d] > 1 && strides[d] > 0; };
  for (std::size_t i = 1; i < order.size(); ++i) {
    for (std::size_t j = i, moved = i; j-- > 0 && telling(order[moved]);) {
      if (!telling(order[j])) continue;
      if (strides[order[j]] >= strides[order[moved]]) break;
      std::swap(order[j], order[moved]);
      moved = j;
    }
  }
  return order;
}

bool Geometry::same_places(const Geometry& other) const {
  if (sizes != other.sizes) return false;
  bool same = offset == other.offset;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] == 0) return true;
    same = same && (sizes[d] == 1 || strides[d] == other.strides[d]);
  }
  return same;
}

std::string to_string(const Geometry& geometry) {
  return format("sizes {} with strides {} at offset {}", geometry.sizes, geometry.strides, geometry.offset);
}

void fail_dimension(int64_t dim, int64_t rank) {
  const int64_t count = rank > 0 ? rank : 1;
  fail("dimension {} is out of range for {} dimensions: expected {} to {}", dim, rank, -count, count - 1);
}

int64_t checked_numel(IntArrayRef sizes) {
  if (std::ssize(sizes) > kMaxRank) fail("a tensor has at most {} dimensions, but got {}", kMaxRank, sizes.size());
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : sizes) {
    if (size < 0) fail("sizes cannot be negative, but got {}", sizes);
    empty = empty || size == 0;
    if (size > 0 && __builtin_mul_overflow(count, size, &count)) fail("the sizes {} have too many elements", sizes);
  }
  return empty ? 0 : count;
}

}  // namespace shunt
