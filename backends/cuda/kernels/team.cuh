// The device's side of `Teams`: the threads that share a line, and the batches in which they read it.
#pragma once

#include <cub/warp/warp_reduce.cuh>

#include <shunt/backends/cuda/kernels/launcher.cuh>

namespace shunt::cuda {

inline constexpr int kBatch = Teams::kBatch;

inline Grid grid_of(const Teams& teams, int parts = 1) {
  return {dim3(Launcher::block_count(teams.blocks()), parts),
          teams.across ? dim3(teams.per_block, teams.size) : dim3(teams.size, teams.per_block)};
}

// A team past the last line has none, but must still take part in every `reduce`.
struct Team {
  __device__ explicit Team(const Teams& teams)
      : across(teams.across),
        size(teams.size),
        rank(across ? threadIdx.y : threadIdx.x),
        line((int64_t{blockIdx.x} * teams.per_block) + (across ? threadIdx.x : threadIdx.y)),
        has_line(line < teams.lines) {}

  // Gives every member the combination of all their values, in an order that the team's size decides.
  template <class T, class Combine>
  __device__ T reduce(T value, Combine combine) const {
    __shared__ T shared[Teams::kMostThreads];
    const int thread = (threadIdx.y * blockDim.x) + threadIdx.x;
    if (across) {
      shared[thread] = value;
      for (int half = size / 2; half > 0; half /= 2) {
        __syncthreads();
        if (rank < half) shared[thread] = value = combine(value, shared[thread + (half * blockDim.x)]);
      }
      return read_when_all_can(shared[threadIdx.x]);
    }
    if (size < Teams::kWarp) {
      for (int half = size / 2; half > 0; half /= 2)
        value = combine(value, cub::ShuffleIndex<Teams::kWarp>(value, (thread % Teams::kWarp) ^ half, ~0U));
      return value;
    }
    // A whole warp reduces by shuffles, and needs no storage.
    __shared__ typename cub::WarpReduce<T>::TempStorage unused;
    cub::WarpReduce<T> warp(unused);
    value = warp.Reduce(value, combine);
    if (size == Teams::kWarp) return cub::ShuffleIndex<Teams::kWarp>(value, 0, ~0U);
    const int warps = size / Teams::kWarp;
    const int lane = rank % Teams::kWarp;
    if (lane == 0) shared[thread / Teams::kWarp] = value;
    value = read_when_all_can(shared[(threadIdx.y * warps) + (lane % warps)]);
    return cub::ShuffleIndex<Teams::kWarp>(warp.Reduce(value, combine, warps), 0, ~0U);
  }

  template <class T>
  __device__ T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }

  bool across;
  int size;
  int rank;
  int64_t line;
  bool has_line;

 private:
  template <class T>
  static __device__ T read_when_all_can(const T& shared) {
    __syncthreads();
    const T value = shared;
    __syncthreads();
    return value;
  }
};

template <class T>
struct Batch {
  __device__ T operator[](int k) const { return at[k]; }

  T at[kBatch];
};

// One thread's share of its team's line. The elements of a batch are adjacent where whole vectors then fit the line,
// and otherwise a team apart.
class Share {
 public:
  __device__ Share(const Team& team, const Lines& lines)
      : start(lines.first(team.line)),
        stride_(lines.stride),
        length_(team.has_line ? lines.length : 0),
        adjacent_(lines.stride == 1 && lines.length % kBatch == 0),
        own_(adjacent_ ? team.rank * kBatch : team.rank),
        step_(adjacent_ ? 1 : team.size),
        round_(team.size * kBatch) {}

  template <class Visit>
  __device__ void for_each_batch(const Visit& visit) const {
    for (int64_t first = 0; first + own_ < length_; first += round_) visit(first);
  }
  __device__ int64_t index(int64_t first, int k) const { return first + own_ + (k * step_); }
  __device__ bool has(int64_t first, int k) const { return k * step_ < left(first); }

  // `line` is where the line begins. Past its end, the batch holds `rest`.
  template <class T>
  __device__ Batch<Wide<T>> load(const T* line, int64_t stride, int64_t first, Wide<T> rest) const {
    const T* from = line + (index(first, 0) * stride);
    Batch<Wide<T>> batch;
    if (is_whole(from, first)) {
      const Packed<T> elements = *reinterpret_cast<const Packed<T>*>(from);
#pragma unroll
      for (int k = 0; k < kBatch; ++k) batch.at[k] = widen(elements.at[k]);
      return batch;
    }
    T elements[kBatch]{};
#pragma unroll
    for (int k = 0; k < kBatch; ++k, from += step_ * stride) {
      if (has(first, k)) elements[k] = *from;
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k) batch.at[k] = has(first, k) ? widen(elements[k]) : rest;
    return batch;
  }
  template <class T>
  __device__ Batch<Wide<T>> load(const T* tensor, int64_t first, Wide<T> rest = 0) const {
    return load(tensor + start, stride_, first, rest);
  }

  // Stores `value(k)` for each element of the batch.
  template <class T, class Value>
  __device__ void store(T* tensor, int64_t first, const Value& value) const {
    T* to = tensor + start + (index(first, 0) * stride_);
    Packed<T> elements;
#pragma unroll
    for (int k = 0; k < kBatch; ++k) elements.at[k] = convert<T>(value(k));
    if (is_whole(to, first)) {
      *reinterpret_cast<Packed<T>*>(to) = elements;
      return;
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k, to += step_ * stride_) {
      if (has(first, k)) *to = elements.at[k];
    }
  }

  int64_t start;

 private:
  template <class T>
  struct alignas(16) Packed {
    T at[kBatch];
  };

  __device__ int left(int64_t first) const {
    return static_cast<int>(std::min<int64_t>(length_ - first - own_, round_));
  }
  __device__ bool is_whole(const void* address, int64_t first) const {
    return adjacent_ && has(first, 0) && reinterpret_cast<std::uintptr_t>(address) % 16 == 0;
  }

  int64_t stride_;
  int64_t length_;
  bool adjacent_;
  int own_;
  int step_;
  int round_;
};

// A line that is read in several passes. Its first batch stays in registers, and the cache has the others.
template <class T>
class Reread {
 public:
  __device__ Reread(const Share& share, const T* tensor, Wide<T> rest = 0)
      : share_(share), tensor_(tensor), rest_(rest), head_(share.load(tensor, 0, rest)) {}

  __device__ Batch<Wide<T>> operator[](int64_t first) const {
    Batch<Wide<T>> batch = head_;
    if (first > 0) batch = share_.load(tensor_, first, rest_);
    return batch;
  }

 private:
  const Share& share_;
  const T* tensor_;
  Wide<T> rest_;
  Batch<Wide<T>> head_;
};

// The sum of `term(k)` over a batch.
template <class Term>
__device__ auto sum_of_batch(const Term& term) {
  auto sum = term(0);
#pragma unroll
  for (int k = 1; k < kBatch; ++k) sum += term(k);
  return sum;
}

template <class Body>
__global__ void __launch_bounds__(Teams::kMostThreads) for_each_team(Teams teams, Lines lines, const Body body) {
  await_turn();
  const Team team(teams);
  body(team, Share(team, lines));
}

// Runs `body(team, share)` with a team for each line.
template <class Body>
void for_each_line(Launcher& launcher, const Lines& lines, const Body& body) {
  const Teams teams(lines.count, lines.length, lines.stride > 1, Teams::kMostThreads, 4 * kBatch);
  if (lines.count > 0) launcher.launch(for_each_team<Body>, grid_of(teams), teams, lines, body);
}

}  // namespace shunt::cuda
