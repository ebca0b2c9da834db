// What attention's forward and backward kernels share. A block has 64 queries, or keys, of one head, and the others
// stream past it in tiles, so no whole matrix of scores exists.
#pragma once

#include <limits>
#include <numbers>

#include <shunt/backends/cuda/kernels/tiles.cuh>

namespace shunt::cuda {

inline constexpr float kHidden = -std::numeric_limits<float>::infinity();
inline constexpr float kLog2E = std::numbers::log2e_v<float>;

__device__ inline float power_of_two(float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return exponent;
}

// A tensor [batch, heads, length, features].
template <class T>
struct Heads {
  Heads(Launcher& launcher, Tensor tensor) {
    using Element = std::remove_const_t<T>;
    if (tensor.dtype() != kDtype<Element> || (tensor.stride(3) != 1 && tensor.size(3) > 1))
      tensor = launcher.copy_of(launcher.here(tensor), kDtype<Element>);
    if constexpr (std::is_const_v<T>) {
      first.data = static_cast<T*>(launcher.source(tensor));
    } else {
      first.data = static_cast<T*>(launcher.target(tensor));
    }
    first = {first.data, tensor.stride(2), static_cast<int>(tensor.size(2)), static_cast<int>(tensor.size(3))};
    batch_stride = tensor.stride(0);
    head_stride = tensor.stride(1);
  }

  __device__ RowsOf<T> of(int batch, int head) const {
    return {first.data + (batch * batch_stride) + (head * head_stride), first.stride, first.rows, first.columns};
  }

  RowsOf<T> first;
  int64_t batch_stride;
  int64_t head_stride;
};

template <class T>
struct Attention {
  Attention(Launcher& launcher, const Tensor& query, const Tensor& key, const Tensor& value,
            const std::optional<Tensor>& added, bool is_causal, double factor)
      : queries(launcher, query),
        keys(launcher, key),
        values(launcher, value),
        heads(static_cast<int>(query.size(1))),
        sharing(static_cast<int>(query.size(1) / key.size(1))),
        causal(is_causal),
        scale(static_cast<float>(factor)) {
    if (!given(added)) return;
    const Tensor spread = expanded(added->dtype() == kFloat ? launcher.here(*added) : launcher.packed(*added, kFloat),
                                   {query.size(0), heads, query.size(2), key.size(2)});
    bias = static_cast<const float*>(launcher.source(spread));
    std::ranges::copy(spread.strides(), bias_strides.begin());
  }

  __device__ int query_count() const { return queries.first.rows; }
  __device__ int key_count() const { return keys.first.rows; }
  __device__ int64_t query_index(int batch, int head, int query) const {
    return (((int64_t{batch} * heads) + head) * query_count()) + query;
  }

  // Turns a tile's inner products into scores, or kHidden. Its rows are queries and its columns keys, or the reverse.
  template <bool kRowsAreKeys, int kColumns>
  __device__ __forceinline__ void score(Sums<kColumns>& products, int batch, int head, int first_row,
                                        int first_column) const {
    const int first_query = kRowsAreKeys ? first_column : first_row;
    const int last_query = first_query + (kRowsAreKeys ? kColumns : kOwnRows) - 1;
    const int last_key = kRowsAreKeys ? first_row + kOwnRows - 1 : first_column + kColumns - 1;
    if (bias == nullptr && last_query < query_count() && last_key < key_count() &&
        !(causal && last_key > first_query)) {
      products.for_each([&](float& element, int /*half*/, int /*column*/) { element *= scale; });
      return;
    }
    const float* plane = bias + (batch * bias_strides[0]) + (head * bias_strides[1]);
    products.for_each([&](float& element, int half, int column) {
      const int query = kRowsAreKeys ? first_column + column : first_row + own_row(half);
      const int key = kRowsAreKeys ? first_row + own_row(half) : first_column + column;
      const bool seen = query < query_count() && key < key_count() && !(causal && key > query);
      const float added = seen && bias != nullptr ? plane[(query * bias_strides[2]) + (key * bias_strides[3])] : 0;
      element = seen ? (element * scale) + added : kHidden;
    });
  }

  Heads<const T> queries;
  Heads<const T> keys;
  Heads<const T> values;
  int heads;
  int sharing;  // How many heads of queries each of keys serves.
  bool causal;
  float scale;
  const float* bias = nullptr;
  std::array<int64_t, 4> bias_strides{};
};

// Which rows a block has. Blocks of one head are adjacent, and so find its other rows in the cache.
struct OwnRows {
  __device__ OwnRows(int rows, int heads, bool last_first) {
    const int tiles = (rows + kOwnRows - 1) / kOwnRows;
    const int tile = blockIdx.x % tiles;
    first = (last_first ? tiles - 1 - tile : tile) * kOwnRows;
    head = blockIdx.x / tiles % heads;
    batch = blockIdx.x / tiles / heads;
  }

  int first;
  int head;
  int batch;
};

template <class Tiles>
__device__ Tiles& shared_tiles() {
  extern __shared__ uint4 shared_memory[];
  return *reinterpret_cast<Tiles*>(shared_memory);
}

// With a block for each 64 rows of each head of `own`.
template <class Tiles, class... Parameters>
void launch_tiles(Launcher& launcher, void (*kernel)(Parameters...), const Tensor& own,
                  std::type_identity_t<Parameters>... parameters) {
  if (sizeof(Tiles) > 48 << 10)
    check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize,
                               sizeof(Tiles)));
  const int64_t blocks = own.size(0) * own.size(1) * ceil_divide(own.size(2), kOwnRows);
  launcher.launch(kernel, {Launcher::block_count(blocks), kTileThreads, sizeof(Tiles)}, parameters...);
}

// Calls `[&]<class T, int kDepth>() { ... }` if there are kernels for these tensors, whose `Tiles` the device has
// room for. Tells whether it did.
template <template <class, int> class Tiles, class Visitor>
bool visit_attention(const Launcher& launcher, const Tensor& query, const Tensor& value, const Visitor& visitor) {
  const int64_t depth = std::max(query.size(3), value.size(3));
  if (query.dtype() == kDouble || query.numel() == 0 || value.numel() == 0 ||
      std::max(query.size(2), value.size(2)) > INT32_MAX / 2)
    return false;
  bool done = false;
  visit_among<float, B16, F16>(query.dtype(), [&]<class T>() {
    const auto attempt = [&]<int kDepth>() {
      if (done || depth > kDepth || sizeof(Tiles<T, kDepth>) > launcher.gpu.properties.sharedMemPerBlockOptin) return;
      visitor.template operator()<T, kDepth>();
      done = true;
    };
    attempt.template operator()<32>();
    attempt.template operator()<64>();
    attempt.template operator()<128>();
  });
  return done;
}

}  // namespace shunt::cuda
