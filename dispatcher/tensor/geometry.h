// Where a tensor's elements lie in its storage: sizes, strides and an offset, all counted in elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <shunt/dispatcher/tensor/dims.h>
#include <shunt/dispatcher/tensor/memory_format.h>

namespace shunt {

inline constexpr int64_t kMaxRank = 64;

// Strides and the offset are never negative.
struct Geometry {
  // Row-major.
  static Geometry contiguous(IntArrayRef sizes) {
    Geometry geometry{sizes, {}};
    geometry.make_contiguous();
    return geometry;
  }
  // Without gaps, with the dimensions nested as in `order`, outermost first.
  static Geometry dense(IntArrayRef sizes, IntArrayRef order);
  // Without gaps, in any format but Preserve.
  static Geometry formatted(IntArrayRef sizes, MemoryFormat format);

  // Gives the present sizes row-major strides.
  void make_contiguous() {
    strides.resize(sizes.size());
    std::uint64_t step = 1;  // May wrap for sizes that no tensor can have; the tensor then refuses them.
    for (std::size_t d = sizes.size(); d-- > 0;) {
      strides[d] = static_cast<int64_t>(step);
      step *= static_cast<std::uint64_t>(sizes[d] > 1 ? sizes[d] : 1);
    }
  }

  int64_t dim() const { return static_cast<int64_t>(sizes.size()); }
  int64_t numel() const {
    int64_t count = 1;
    for (const int64_t size : sizes) count *= size;
    return count;
  }
  // One past the last position that an element has; 0 without elements.
  int64_t extent() const;
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;
  // Whether the elements fill a range, each position once, in whatever order.
  bool is_dense() const;
  // The dimensions by falling stride. One whose stride says nothing (0, or of size 1) keeps its place.
  Dims stride_order() const;
  // Whether both put each element in the same place: the stride of a dimension of size 1 does not count.
  bool same_places(const Geometry& other) const;

  bool operator==(const Geometry&) const = default;

  Dims sizes;
  Dims strides;
  int64_t offset = 0;
};

std::string to_string(const Geometry& geometry);

[[noreturn]] void fail_dimension(int64_t dim, int64_t rank);

// A dimension counted from the front. As in ATen, a tensor without dimensions takes 0 and -1.
inline int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = rank > 0 ? rank : 1;
  if (dim < -count || dim >= count) fail_dimension(dim, rank);
  return dim < 0 ? dim + count : dim;
}

// The product of sizes, refusing negative ones and overflow.
int64_t checked_numel(IntArrayRef sizes);

}  // namespace shunt
