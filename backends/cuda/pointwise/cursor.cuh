// The loads and stores of a pointwise kernel, for NVRTC. chain_kernel.h describes the words that it reads.
#pragma once

#include <shunt/backends/cuda/pointwise/spread.h>
#include <shunt/backends/cuda/runtime/element.cuh>
#include <shunt/backends/cuda/runtime/turn.cuh>

namespace shunt::cuda {

template <int kCount>
struct Words {
  long at[kCount];
};

// The same in every lane.
template <class T>
struct Repeated {
  __device__ T operator[](int /*lane*/) const { return value; }

  T value;
};

// The elements that one thread works on.
template <class Index, int kThreads, int kRank, int kLanes, Spread kSpread>
class Cursor {
 public:
  __device__ explicit Cursor(const long* shape) {
    if constexpr (kSpread == Spread::Squares) {
      place_in_square(shape);
    } else {
      place_in_row(shape);
    }
  }

  __device__ bool has(int lane) const { return lane < count_; }

  template <class T, bool kAsVector>
  __device__ Vector<T, kLanes> load(const long* operand) const {
    if (kAsVector && has(kLanes - 1)) return *reinterpret_cast<const Vector<T, kLanes>*>(address<T>(operand, 0));
    Vector<T, kLanes> lanes{};
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (has(lane)) lanes.at[lane] = *address<T>(operand, lane);
    }
    return lanes;
  }

  template <class T>
  __device__ void store(const long* operand, Vector<T, kLanes> lanes) const {
    if (kAdjacent && has(kLanes - 1)) {
      *reinterpret_cast<Vector<T, kLanes>*>(address<T>(operand, 0)) = lanes;
      return;
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (has(lane)) *address<T>(operand, lane) = lanes[lane];
    }
  }

 private:
  static constexpr bool kAdjacent = kSpread == Spread::Adjacent;
  static constexpr int kStep = kAdjacent ? 1 : kThreads;
  static constexpr int kPlaces = kAdjacent ? 1 : kLanes;

  __device__ void place_in_row(const long* shape) {
    const Index first = (Index{blockIdx.x} * kThreads * kLanes) + (threadIdx.x * (kAdjacent ? kLanes : 1));
    const auto total = static_cast<Index>(shape[0]);
    const Index left = first < total ? (total - first + kStep - 1) / kStep : 0;
    count_ = left < kLanes ? left : kLanes;
#pragma unroll
    for (int p = 0; p < kPlaces; ++p) {
      // Each follows from the one before, which in a long row takes no division.
#pragma unroll
      for (int d = 0; d < kRank; ++d) places_[p][d] = p > 0 ? places_[p - 1][d] : 0;
      places_[p][0] += p > 0 ? kStep : first;
#pragma unroll
      for (int d = 0; d < kRank - 1; ++d) {
        const auto size = static_cast<Index>(shape[1 + d]);
        if (places_[p][d] < size) break;
        places_[p][d + 1] += places_[p][d] / size;
        places_[p][d] %= size;
      }
    }
  }

  // A warp has 8 by 4 places, so it touches few cache lines whichever way an operand runs, and its block the rest.
  __device__ void place_in_square(const long* shape) {
    constexpr int kRows = kThreads / kSquareSide;
    static_assert(kRows * kLanes == kSquareSide);
    const auto width = static_cast<Index>(shape[1]);
    const auto height = static_cast<Index>(shape[2]);
    Index rest = blockIdx.x;
    const auto take = [&](Index count) {
      const Index place = rest % count;
      rest /= count;
      return place;
    };
    const unsigned warp = threadIdx.x / 32;
    Index first[kRank];
    first[0] = (take((width + kSquareSide - 1) / kSquareSide) * kSquareSide) + (warp % 4 * 8) + (threadIdx.x % 8);
    first[1] = (take((height + kSquareSide - 1) / kSquareSide) * kSquareSide) + (warp / 4 * 4) + (threadIdx.x % 32 / 8);
#pragma unroll
    for (int d = 2; d < kRank; ++d) first[d] = d + 1 < kRank ? take(static_cast<Index>(shape[1 + d])) : rest;
    count_ = 0;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
#pragma unroll
      for (int d = 0; d < kRank; ++d) places_[lane][d] = first[d] + (d == 1 ? lane * kRows : 0);
      count_ += first[0] < width && places_[lane][1] < height ? 1 : 0;
    }
  }

  // A negative stride wraps, and the sum wraps back.
  template <class T>
  __device__ T* address(const long* operand, int lane) const {
    Index offset = kAdjacent ? lane * static_cast<Index>(operand[1]) : 0;
#pragma unroll
    for (int d = 0; d < kRank; ++d) offset += places_[kAdjacent ? 0 : lane][d] * static_cast<Index>(operand[1 + d]);
    T* first = reinterpret_cast<T*>(operand[0]);
    __builtin_assume(__isGlobal(first));
    return first + (sizeof(Index) == 4 ? static_cast<int>(offset) : static_cast<long>(offset));
  }

  Index places_[kPlaces][kRank];
  int count_;
};

}  // namespace shunt::cuda
