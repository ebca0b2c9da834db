// Running sums and recurrences. Floats accumulate in double, as on the CPU.
#include <cub/block/block_scan.cuh>

#include <shunt/backends/cuda/kernels/launcher.cuh>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

constexpr int kItems = 4;
constexpr int64_t kTile = kThreads * kItems;

// Integers wrap.
template <class T>
using Running = std::conditional_t<Real<T>, double, std::uint64_t>;

template <class T>
struct Sums {
  using Value = Running<T>;

  static __device__ Value identity() { return 0; }
  __device__ Value load(int64_t offset, int64_t /*position*/) const { return input[offset]; }
  __device__ Value operator()(Value before, Value next) const { return before + next; }
  __device__ void store(int64_t offset, Value value) const { output[offset] = static_cast<T>(value); }

  const T* input;
  T* output;
};

template <class T>
struct Recurrences {
  // The map y -> factor * y + term of a stretch of the line.
  struct Value {
    Running<T> factor;
    Running<T> term;
    bool from_start;  // Then `term` is a result. Otherwise a term of 0 is no term, even times infinity.
  };

  static __device__ Value identity() { return {1, 0, false}; }
  __device__ Value load(int64_t offset, int64_t position) const {
    return {static_cast<Running<T>>(factors[offset]), static_cast<Running<T>>(terms[offset]), position == 0};
  }
  __device__ Value operator()(Value before, Value next) const {
    const Running<T> carried = before.from_start || before.term != 0 ? next.factor * before.term : 0;
    return {before.factor * next.factor, carried + next.term, before.from_start || next.from_start};
  }
  __device__ void store(int64_t offset, Value value) const { output[offset] = static_cast<T>(value.term); }

  const T* factors;
  const T* terms;
  T* output;
};

// Scans up to kItems elements from `first` on, and gives how many there are.
template <class Scan>
__device__ int load_items(const Scan& scan, const Lines& lines, int64_t start, int64_t first, int64_t end,
                          typename Scan::Value (&items)[kItems]) {
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    const int64_t position = std::min(first + k, end - 1);
    const auto loaded = scan.load(start + (position * lines.stride), position);
    items[k] = first + k < end ? loaded : Scan::identity();
  }
#pragma unroll
  for (int k = 1; k < kItems; ++k) items[k] = scan(items[k - 1], items[k]);
  return static_cast<int>(std::clamp<int64_t>(end - first, 0, kItems));
}

template <class Scan>
__device__ void store_items(const Scan& scan, const Lines& lines, int64_t start, int64_t first, int count,
                            typename Scan::Value before, const typename Scan::Value (&items)[kItems]) {
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    if (k < count) scan.store(start + ((first + k) * lines.stride), scan(before, items[k]));
  }
}

// A block takes part blockIdx.y of line blockIdx.x. Where there are several, a first launch only finds their totals.
template <class Scan>
__global__ void __launch_bounds__(kThreads)
    scan_in_blocks(Scan scan, Lines lines, int64_t part_length, typename Scan::Value* totals, bool finds_totals) {
  await_turn();
  using Value = typename Scan::Value;
  using BlockScan = cub::BlockScan<Value, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename BlockScan::TempStorage shared;
  Value carry = Scan::identity();
  // Gives what comes before a thread's value, and takes the whole block's into the carry.
  const auto advance = [&](Value own) {
    Value before;
    Value all;
    BlockScan(shared).ExclusiveScan(own, before, Scan::identity(), scan, all);
    __syncthreads();
    before = scan(carry, before);
    carry = scan(carry, all);
    return before;
  };
  totals += int64_t{blockIdx.x} * gridDim.y;
  for (unsigned part = 0; !finds_totals && part < blockIdx.y; part += kThreads)
    advance(part + threadIdx.x < blockIdx.y ? totals[part + threadIdx.x] : Scan::identity());

  const int64_t start = lines.first(blockIdx.x);
  const int64_t end = std::min(lines.length, (blockIdx.y + 1) * part_length);
  for (int64_t tile = blockIdx.y * part_length; tile < end; tile += kTile) {
    const int64_t first = tile + (threadIdx.x * kItems);
    Value items[kItems];
    const int count = load_items(scan, lines, start, first, end, items);
    const Value before = advance(items[kItems - 1]);
    if (!finds_totals) store_items(scan, lines, start, first, count, before, items);
  }
  if (finds_totals && threadIdx.x == 0) totals[blockIdx.y] = carry;
}

template <class Scan>
struct ScanInThread {
  __device__ void operator()(int64_t line) const {
    const int64_t start = lines.first(line);
    auto carry = Scan::identity();
    for (int64_t first = 0; first < lines.length; first += kItems) {
      typename Scan::Value items[kItems];
      const int count = load_items(scan, lines, start, first, lines.length, items);
      store_items(scan, lines, start, first, count, carry, items);
      carry = scan(carry, items[kItems - 1]);
    }
  }

  Scan scan;
  Lines lines;
};

template <class Scan>
void run_scan(Launcher& launcher, const Lines& lines, const Scan& scan) {
  if (lines.length <= 64 || (lines.stride >= 32 && lines.count >= 4096))
    return launcher.for_each(lines.count, ScanInThread<Scan>{scan, lines});
  const int64_t tiles = ceil_divide(lines.length, kTile);
  const int64_t wanted =
      tiles <= 8 ? 1 : std::clamp<int64_t>(launcher.resident_threads() / kThreads / lines.count, 1, tiles);
  const int64_t part_length = ceil_divide(tiles, wanted) * kTile;
  const int64_t parts = ceil_divide(lines.length, part_length);
  const Grid grid{dim3(Launcher::block_count(lines.count), parts), kThreads};
  auto* totals = parts > 1 ? launcher.room_for<typename Scan::Value>(lines.count * parts) : nullptr;
  if (parts > 1) launcher.launch(scan_in_blocks<Scan>, grid, scan, lines, part_length, totals, true);
  launcher.launch(scan_in_blocks<Scan>, grid, scan, lines, part_length, totals, false);
}

}  // namespace

void cumsum(const Tensor& self, int64_t dim, std::optional<ScalarType> /*dtype*/, const Tensor& result) {
  Launcher launcher(result.device());
  const Tensor input = launcher.packed(self, result.dtype());
  visit_lanes(result.dtype(), [&]<class T>() {
    run_scan(launcher, {self.sizes(), dim}, Sums<T>{launcher.read<T>(input), launcher.write<T>(result)});
  });
  launcher.finish();
}

void recurrence(const Tensor& factors, const Tensor& terms, int64_t dim, const Tensor& result) {
  Launcher launcher(result.device());
  visit_lanes(result.dtype(), [&]<class T>() {
    run_scan(launcher, {terms.sizes(), dim},
             Recurrences<T>{launcher.read<T>(factors), launcher.read<T>(terms), launcher.write<T>(result)});
  });
  launcher.finish();
}

}  // namespace shunt::cuda
