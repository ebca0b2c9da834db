// The one device-wide sort, which CUB is slow to compile.
#pragma once

#include <shunt/backends/cuda/kernels/launcher.cuh>

namespace shunt::cuda {

struct Pairs {
  // Uninitialized.
  Pairs(Launcher& launcher, int64_t size)
      : keys(launcher.room_for<std::uint64_t>(size)), values(launcher.room_for<int64_t>(size)), count(size) {}

  // By keys of that many bits, and stable. It changes the two addresses.
  void sort(Launcher& launcher, int bits);

  __device__ void set(int64_t index, std::uint64_t key, int64_t value) const {
    keys[index] = key;
    values[index] = value;
  }
  // The first index from `begin` on for which `holds` does not, given that it holds for none after that.
  template <class Predicate>
  __device__ int64_t end_of(int64_t begin, const Predicate& holds) const {
    int64_t step = 1;
    for (; begin + step <= count && holds(begin + step - 1); step *= 2) begin += step;
    for (step /= 2; step > 0; step /= 2) {
      if (begin + step <= count && holds(begin + step - 1)) begin += step;
    }
    return begin;
  }

  std::uint64_t* keys;
  int64_t* values;
  int64_t count;
};

inline int bits_for(int64_t greatest) { return std::bit_width(static_cast<std::uint64_t>(greatest)); }

}  // namespace shunt::cuda
