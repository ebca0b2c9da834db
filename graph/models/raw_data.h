// What holds for the elements in every file. Internal.
#pragma once

#include <algorithm>
#include <bit>

#include <shunt/ops/core/tensor.h>

namespace shunt {

static_assert(std::endian::native == std::endian::little, "the files' elements are read and written as they lie");

// Any other byte is undefined behaviour as a bool.
inline const Tensor& with_valid_bools(const Tensor& tensor) {
  const std::span bytes(tensor.storage()->data(), tensor.dtype() == kBool ? tensor.storage()->nbytes() : 0);
  if (std::ranges::any_of(bytes, [](std::byte byte) { return byte > std::byte{1}; })) fail("a bool is neither 0 nor 1");
  return tensor;
}

}  // namespace shunt
