// topk, and so sort, by stable radix sorts of the CPU's own keys.
#include <cub/block/block_radix_sort.cuh>

#include <shunt/backends/cuda/kernels/pairs.cuh>
#include <shunt/ops/core/sort_key.h>
#include <shunt/ops/shapes/reductions.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

constexpr int64_t kLongestChunk = 4096;

template <class T>
struct Rows {
  T* values;
  int64_t* indices;  // Null for the input, where they are the positions.
  int64_t length;
};

template <class T>
struct Order {
  __device__ SortKey<T> key_of(T element) const { return sort_key(element) ^ (largest ? ~SortKey<T>{0} : 0); }

  bool largest;
  int unused_bits;  // Of a float that holds a half type.
};

// A block sorts one chunk of a row, and keeps its first `wanted`.
template <class T, int kBlock, int kItems>
__global__ void __launch_bounds__(kBlock) sort_chunks(Rows<const T> from, Rows<T> to, Order<T> order, int64_t wanted) {
  await_turn();
  using Sort = cub::BlockRadixSort<SortKey<T>, kBlock, kItems, std::uint16_t>;
  __shared__ typename Sort::TempStorage shared;
  const int64_t chunks = ceil_divide(from.length, kBlock * kItems);
  const int64_t row = blockIdx.x / chunks;
  const int64_t first = blockIdx.x % chunks * kBlock * kItems;
  const int64_t count = std::min<int64_t>(from.length - first, kBlock * kItems);
  const int64_t start = (row * from.length) + first;
  SortKey<T> keys[kItems];
  std::uint16_t places[kItems];
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    places[k] = (threadIdx.x * kItems) + k;
    keys[k] = places[k] < count ? order.key_of(from.values[start + places[k]]) : ~SortKey<T>{0};
  }
  Sort(shared).SortBlockedToStriped(keys, places, order.unused_bits);
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    const int rank = (k * kBlock) + threadIdx.x;
    if (rank >= std::min(count, wanted)) continue;
    const int64_t offset = (row * to.length) + (blockIdx.x % chunks * wanted) + rank;
    to.values[offset] = from.values[start + places[k]];
    to.indices[offset] = from.indices != nullptr ? from.indices[start + places[k]] : first + places[k];
  }
}

// The winners of a long row's chunks meet in another round.
template <class T>
void select_in_chunks(Launcher& launcher, int64_t rows, Rows<const T> from, Rows<T> to, Order<T> order) {
  const int64_t chunks = ceil_divide(from.length, kLongestChunk);
  Rows<T> next = to;
  if (chunks > 1) {
    const int64_t length =
        ((chunks - 1) * to.length) + std::min(to.length, from.length - ((chunks - 1) * kLongestChunk));
    next = {launcher.room_for<T>(rows * length), launcher.room_for<int64_t>(rows * length), length};
  }
  const auto run = [&](auto kernel, unsigned threads) {
    launcher.launch(kernel, {Launcher::block_count(rows * chunks), threads}, from, next, order, to.length);
  };
  if (from.length <= 128) {
    run(sort_chunks<T, 32, 4>, 32);
  } else if (from.length <= 1152) {
    run(sort_chunks<T, 128, 9>, 128);
  } else {
    run(sort_chunks<T, 256, kLongestChunk / 256>, 256);
  }
  if (chunks > 1) select_in_chunks<T>(launcher, rows, {next.values, next.indices, next.length}, to, order);
}

// Sorts all rows as one by their keys, and then by their row.
template <class T>
void select_in_one_sort(Launcher& launcher, int64_t rows, Rows<const T> from, Rows<T> to, Order<T> order) {
  Pairs pairs(launcher, rows * from.length);
  launcher.for_each(pairs.count,
                    [=] __device__(int64_t i) { pairs.set(i, order.key_of(from.values[i]) >> order.unused_bits, i); });
  pairs.sort(launcher, (8 * sizeof(T)) - order.unused_bits);
  if (rows > 1)
    launcher.for_each(pairs.count, [=] __device__(int64_t i) { pairs.keys[i] = pairs.values[i] / from.length; });
  pairs.sort(launcher, bits_for(rows - 1));
  launcher.for_each(rows * to.length, [=] __device__(int64_t i) {
    const int64_t start = i / to.length * from.length;
    const int64_t offset = pairs.values[start + (i % to.length)];
    to.values[i] = from.values[offset];
    to.indices[i] = offset - start;
  });
}

Tensor with_last(const Tensor& tensor, int64_t dim) {
  if (tensor.dim() == 0) return tensor;
  Geometry moved = tensor.geometry();
  dim = wrap_dim(dim, tensor.dim());
  for (Dims* dims : {&moved.sizes, &moved.strides})
    std::rotate(dims->begin() + dim, dims->begin() + dim + 1, dims->end());
  return rearranged(tensor, moved.sizes, moved.strides);
}

}  // namespace

void topk(const Tensor& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/, const Tensor& result,
          const Tensor& result1) {
  Launcher launcher(result.device());
  visit_lanes(self.dtype(), [&]<class T>() {
    const Rows<const T> from{launcher.read<T>(with_last(self, dim)), nullptr, length_along(self, dim)};
    const Rows<T> to{launcher.write<T>(with_last(result, dim)), launcher.write<int64_t>(with_last(result1, dim)), k};
    const Order<T> order{largest, self.dtype() == kBFloat16 ? 16 : (self.dtype() == kHalf ? 13 : 0)};
    const auto select =
        from.length <= kLongestChunk || k <= kLongestChunk / 4 ? select_in_chunks<T> : select_in_one_sort<T>;
    select(launcher, self.numel() / from.length, from, to, order);
  });
  launcher.finish();
}

}  // namespace shunt::cuda
