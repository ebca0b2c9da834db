// Exact tests for shared memory. Interleaved tensors can be disjoint, so address ranges do not settle it.
#pragma once

#include <cstdint>

#include <shunt/dispatcher/tensor/geometry.h>

namespace shunt {

// Whether two of its elements lie in one place.
bool overlaps_itself(const Geometry& geometry);

// Whether two windows on one storage, with elements of the given byte sizes, have a byte in common.
bool overlap(const Geometry& a, int64_t a_element_size, const Geometry& b, int64_t b_element_size);

}  // namespace shunt
