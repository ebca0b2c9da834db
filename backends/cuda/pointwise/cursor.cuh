// The loads and stores of a pointwise kernel, for NVRTC. chain_kernel.h describes the words that it reads.
#pragma once

#include <shunt/backends/cuda/runtime/element.cuh>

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

// The elements that one thread works on. They are adjacent along the innermost dimension, or a block apart.
template <class Index, int kThreads, int kRank, int kLanes, bool kAdjacent>
class Cursor {
 public:
  __device__ explicit Cursor(const long* shape) {
    const Index first = (Index{blockIdx.x} * kThreads * kLanes) + (threadIdx.x * (kAdjacent ? kLanes : 1));
    const auto total = static_cast<Index>(shape[0]);
    const Index left = first < total ? (total - first + kStep - 1) / kStep : 0;
    count_ = left < kLanes ? left : kLanes;
#pragma unroll
    for (int p = 0; p < kPlaces; ++p) {
      Index rest = first + (p * kStep);
#pragma unroll
      for (int d = 0; d < kRank - 1; ++d) {
        const auto size = static_cast<Index>(shape[1 + d]);
        places_[p][d] = rest % size;
        rest /= size;
      }
      places_[p][kRank - 1] = rest;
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
  static constexpr int kStep = kAdjacent ? 1 : kThreads;
  static constexpr int kPlaces = kAdjacent ? 1 : kLanes;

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
