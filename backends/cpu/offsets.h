// Lists of places in a tensor.
#pragma once

#include <cstdint>
#include <utility>

#include <shunt/dispatcher/base/block_pool.h>

namespace shunt::cpu {

using std::int64_t;
using Offsets = pool::Vector<int64_t>;

// Each offset becomes one for every index of another dimension.
inline void extend(Offsets& offsets, int64_t size, int64_t stride) {
  Offsets extended;
  extended.reserve(offsets.size() * size);
  for (const int64_t offset : offsets) {
    for (int64_t i = 0; i < size; ++i) extended.push_back(offset + (i * stride));
  }
  offsets = std::move(extended);
}

}  // namespace shunt::cpu
