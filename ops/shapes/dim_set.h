// A set of a tensor's dimensions.
#pragma once

#include <cstdint>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/tensor/geometry.h>

namespace shunt {

class DimSet {
 public:
  // Refuses a dimension that is out of range or named twice.
  DimSet(IntArrayRef dims, int64_t rank) {
    for (const int64_t dim : dims) {
      const int64_t wrapped = wrap_dim(dim, rank);
      if (has(wrapped)) fail("dimension {} appears twice in {}", wrapped, dims);
      bits_ |= std::uint64_t{1} << wrapped;
    }
  }

  // As a reduction reads its argument: none means all.
  static DimSet reduced(OptionalIntArrayRef dims, int64_t rank) {
    DimSet set(dims.value_or(IntArrayRef()), rank);
    if (set.bits_ == 0) set.bits_ = ~std::uint64_t{0};
    return set;
  }

  bool has(int64_t dim) const { return (bits_ >> dim & 1U) != 0; }

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace shunt
