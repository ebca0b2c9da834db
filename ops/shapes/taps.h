// The arguments of `_resample`, arranged for a kernel that makes one target at a time.
#pragma once

#include <cstdint>
#include <numeric>

#include <shunt/dispatcher/base/array_ref.h>
#include <shunt/dispatcher/base/block_pool.h>

namespace shunt {

template <class T>
struct Tap {
  int64_t offset;
  T weight;
};

// The taps of target t are from starts[t] up to starts[t + 1].
template <class T>
struct Taps {
  // There are `size` targets, and `stride` leads from one source to the next.
  Taps(int64_t size, int64_t stride, IntArrayRef targets, IntArrayRef sources, ArrayRef<double> weights)
      : starts(size + 2), all(targets.size()) {
    for (const int64_t target : targets) ++starts[target + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::size_t i = 0; i < all.size(); ++i)
      all[starts[targets[i] + 1]++] = {sources[i] * stride, static_cast<T>(weights[i])};
  }

  pool::Vector<int64_t> starts;
  pool::Vector<Tap<T>> all;
};

}  // namespace shunt
