// Reductions, for other kernels.
#pragma once

#include <cstdint>

#include <shunt/ops/core/tensor.h>

namespace shunt::cpu {

enum class Combine : std::uint8_t { Sum, Product, Greatest, Least };

// Elements [outer, length, inner], of which the inner ones are adjacent.
struct Middle {
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t outer_stride = length * inner;
  int64_t stride = inner;
};

// To contiguous [outer, inner], in one of the types that kernels compute in.
using ReduceMiddle = void (*)(const void* elements, Middle middle, void* results);
// `length` must be at least 1.
ReduceMiddle reduce_loop(Combine combine, ScalarType lanes);

// The result is contiguous, with or without the reduced dimensions. The elements take its dtype first.
void reduce(Combine combine, const Tensor& self, OptionalIntArrayRef dims, const Tensor& result);

}  // namespace shunt::cpu
