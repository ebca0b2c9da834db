// Tiles of matrices in shared memory, and their products on the tensor cores, for attention.
//
// A warp has 16 rows. Of each 8 columns of a product, a thread holds columns 2 * (lane % 4) and the next, in the rows
// lane / 4 and 8 more: that is the layout of PTX's `mma`.
#pragma once

#include <shunt/backends/cuda/kernels/launcher.cuh>

namespace shunt::cuda {

inline constexpr int kTileThreads = 128;
inline constexpr int kOwnRows = 16 * kTileThreads / 32;

template <int kColumns>
struct Sums {
  // Calls `visit(element, half, column)`, where `half` is 0 for the thread's upper row and 1 for its lower.
  template <class Visit>
  __device__ void for_each(const Visit& visit) {
#pragma unroll
    for (int n = 0; n < kColumns / 8; ++n) {
#pragma unroll
      for (int i = 0; i < 4; ++i) visit(at[n][i], i / 2, (8 * n) + (2 * static_cast<int>(threadIdx.x % 4)) + (i % 2));
    }
  }

  float at[kColumns / 8][4]{};
};

// Among the rows of the block.
__device__ inline int own_row(int half) { return (threadIdx.x / 32 * 16) + (threadIdx.x % 32 / 4) + (8 * half); }

// Over the four threads that share a row.
template <class Combine>
__device__ float across_row(float value, Combine combine) {
  value = combine(value, __shfl_xor_sync(~0U, value, 1));
  return combine(value, __shfl_xor_sync(~0U, value, 2));
}

// Rows of adjacent elements in device memory.
template <class T>
struct RowsOf {
  T* data;
  int64_t stride;
  int rows;
  int columns;
};

// The padding keeps the rows that a warp reads together in different banks.
template <class T, int kRows, int kColumns>
struct Tile {
  static constexpr int kChunk = 16 / sizeof(T);

  // The whole block starts to copy the rows from `first` on, with zeros round them. `wait_for_tiles` completes it.
  __device__ void fetch(const RowsOf<const T>& from, int first) {
    const bool aligned =
        (reinterpret_cast<std::uintptr_t>(from.data) | ((from.stride | from.columns) * sizeof(T))) % 16 == 0;
#pragma unroll
    for (int i = threadIdx.x; i < kRows * kColumns / kChunk; i += kTileThreads) {
      const int row = i / (kColumns / kChunk);
      const int column = i % (kColumns / kChunk) * kChunk;
      const int count = first + row < from.rows ? from.columns - column : 0;
      const T* source = count > 0 ? from.data + ((first + row) * from.stride) + column : from.data;
      if (aligned) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address(row, column)), "l"(source),
                     "r"(count > 0 ? 16 : 0)
                     : "memory");
      } else {
#pragma unroll 1
        for (int k = 0; k < kChunk; ++k) at[row][column + k] = k < count ? source[k] : T{};
      }
    }
  }

  __device__ unsigned address(int row, int column) const { return __cvta_generic_to_shared(&at[row][column]); }

  alignas(16) T at[kRows][kColumns + kChunk];
};

__device__ inline void wait_for_tiles() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

// A float is the sum of two TF32 numbers, to within 2^-21 of itself.
struct Split {
  constexpr Split(float x)
      : high(std::bit_cast<unsigned>(x) & 0xFFFFE000U), low(std::bit_cast<unsigned>(x - std::bit_cast<float>(high))) {}

  unsigned high;
  unsigned low;
};

// Three products on the tensor cores give float32's precision, in a third of the time that its own arithmetic takes.
__device__ inline void multiply_add(float (&c)[4], const Split (&a)[4], Split b0, Split b1) {
  const auto once = [&](unsigned Split::* of_a, unsigned Split::* of_b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
        "%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0].*of_a), "r"(a[1].*of_a), "r"(a[2].*of_a), "r"(a[3].*of_a), "r"(b0.*of_b), "r"(b1.*of_b));
  };
  once(&Split::low, &Split::high);
  once(&Split::high, &Split::low);
  once(&Split::high, &Split::high);
}

template <class T>
__device__ void multiply_add(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
#define SHUNT_MMA(type)                                                      \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                       \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (kSame<T, F16>) {
    SHUNT_MMA("f16");
  } else {
    SHUNT_MMA("bf16");
  }
#undef SHUNT_MMA
}

// A square of 16 by 16 halves, as its quarters: upper left, lower left, upper right and lower right.
template <bool kTransposed, class AnyTile>
__device__ void load_square(unsigned (&quarters)[4], const AnyTile& tile, int row, int column) {
  const unsigned from = tile.address(row + (threadIdx.x % 16), column + (threadIdx.x % 32 / 16 * 8));
#define SHUNT_LOAD(how)                                                                     \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];"    \
               : "=r"(quarters[0]), "=r"(quarters[1]), "=r"(quarters[2]), "=r"(quarters[3]) \
               : "r"(from))
  if constexpr (kTransposed) {
    SHUNT_LOAD(".trans");
  } else {
    SHUNT_LOAD("");
  }
#undef SHUNT_LOAD
}

template <class T>
__device__ unsigned packed_pair(float first, float second) {
  unsigned pair;
  if constexpr (kSame<T, F16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  }
  return pair;
}

// The inner product of each of the warp's own rows with each of the other tile's.
template <class T, int kOthers, int kDepth>
__device__ __forceinline__ Sums<kOthers> inner_products(const Tile<T, kOwnRows, kDepth>& own,
                                                        const Tile<T, kOthers, kDepth>& others) {
  Sums<kOthers> sums;
  if constexpr (kSame<T, float>) {
#pragma unroll 4
    for (int first = 0; first < kDepth; first += 8) {
      const int k = first + (threadIdx.x % 4);
      const Split a[4]{own.at[own_row(0)][k], own.at[own_row(1)][k], own.at[own_row(0)][k + 4],
                       own.at[own_row(1)][k + 4]};
#pragma unroll
      for (int n = 0; n < kOthers / 8; ++n) {
        const float* other = others.at[(8 * n) + (threadIdx.x % 32 / 4)];
        multiply_add(sums.at[n], a, other[k], other[k + 4]);
      }
    }
  } else {
#pragma unroll
    for (int k = 0; k < kDepth; k += 16) {
      unsigned a[4];
      load_square<false>(a, own, threadIdx.x / 32 * 16, k);
#pragma unroll
      for (int n = 0; n < kOthers / 8; n += 2) {
        unsigned b[4];
        load_square<false>(b, others, 8 * n, k);
        multiply_add<T>(sums.at[n], a, b[0], b[2]);
        multiply_add<T>(sums.at[n + 1], a, b[1], b[3]);
      }
    }
  }
  return sums;
}

// Adds to each of the warp's rows the other tile's rows, each times its weight.
template <class T, int kOthers, int kDepth>
__device__ __forceinline__ void add_weighted(Sums<kDepth>& sums, const Sums<kOthers>& weights,
                                             const Tile<T, kOthers, kDepth>& others) {
  if constexpr (kSame<T, float>) {
    // The tensor cores round towards zero, so they are given no long sum. Both operands take the inner dimension
    // in the order in which the threads hold the weights.
#pragma unroll
    for (int n = 0; n < kDepth / 8; ++n) {
      float part[4]{};
#pragma unroll
      for (int k = 0; k < kOthers / 8; ++k) {
        const float(&w)[4] = weights.at[k];
        const int row = (8 * k) + (2 * (threadIdx.x % 4));
        const int column = (8 * n) + (threadIdx.x % 32 / 4);
        multiply_add(part, {w[0], w[2], w[1], w[3]}, others.at[row][column], others.at[row + 1][column]);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) sums.at[n][i] += part[i];
    }
  } else {
#pragma unroll
    for (int k = 0; k < kOthers / 8; k += 2) {
      const float(&left)[4] = weights.at[k];
      const float(&right)[4] = weights.at[k + 1];
      const unsigned a[4]{packed_pair<T>(left[0], left[1]), packed_pair<T>(left[2], left[3]),
                          packed_pair<T>(right[0], right[1]), packed_pair<T>(right[2], right[3])};
#pragma unroll
      for (int n = 0; n < kDepth / 8; n += 2) {
        unsigned b[4];
        load_square<true>(b, others, 8 * k, 8 * n);
        multiply_add<T>(sums.at[n], a, b[0], b[1]);
        multiply_add<T>(sums.at[n + 1], a, b[2], b[3]);
      }
    }
  }
}

// Stores the warp's rows, each times its factor. The block's begin at `first`.
template <class T, int kDepth>
__device__ void store_rows(const RowsOf<T>& to, int first, Sums<kDepth>& sums, const float (&factors)[2]) {
  sums.for_each([&](float sum, int half, int column) {
    const int row = first + own_row(half);
    if (row < to.rows && column < to.columns) to.data[(row * to.stride) + column] = convert<T>(sum * factors[half]);
  });
}

}  // namespace shunt::cuda
