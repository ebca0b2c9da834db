// The skeleton of every reduction. Its order depends on the sizes and the device alone, so results repeat exactly.
//
// A reducer has a type `Total`, and `identity()`, `load(offset, line, position)`, `combine(a, b)` and
// `store(offset, total)`. `load` may be called more than once for an element.
#pragma once

#include <shunt/backends/cuda/kernels/team.cuh>
#include <shunt/ops/shapes/dim_set.h>

namespace shunt::cuda {

struct ReductionLayout {
  ReductionLayout() = default;
  // The results are contiguous. Positions count in row-major order if `in_order`, and else in that of memory.
  ReductionLayout(const Geometry& input, DimSet dims, bool in_order = false) {
    Dims result_strides = Dims::filled(input.dim(), 0);
    for (int64_t d = input.dim() - 1, step = 1; d >= 0; --d)
      result_strides[d] = std::exchange(step, dims.has(d) ? step : step * input.sizes[d]);
    const Dims order = input.stride_order();
    for (int64_t i = input.dim() - 1; i >= 0; --i) {
      const int64_t d = in_order ? i : order[i];
      if (dims.has(d)) {
        reduced.add(input.sizes[d], {input.strides[d]});
      } else {
        kept.add(input.sizes[d], {input.strides[d], result_strides[d]});
      }
    }
  }

  Places<2> kept;  // In the input and in the results.
  Places<1> reduced;
};

// Combines the totals of the parts of each line.
template <class Reducer>
struct OfParts : Reducer {
  __device__ auto load(int64_t /*offset*/, int64_t line, int64_t part) const { return totals[(part * lines) + line]; }

  const typename Reducer::Total* totals;
  int64_t lines;
};

// With `totals`, blockIdx.y is a part of each line, whose total goes there.
template <class Reducer>
__global__ void __launch_bounds__(512) reduce_lines(const __grid_constant__ ReductionLayout layout, Teams teams,
                                                    const Reducer reducer, typename Reducer::Total* totals) {
  using Total = typename Reducer::Total;
  const Team team(teams);
  const auto [start, result] = layout.kept[team.has_line ? team.line : 0];
  const int64_t length = team.has_line ? layout.reduced.count : 0;
  const int64_t round = int64_t{team.size} * kBatch;
  Total total = reducer.identity();
  const auto take = [&](const auto& load) {
    Total batch[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) batch[k] = load(k);
#pragma unroll
    for (int k = 1; k < kBatch; ++k) batch[0] = reducer.combine(batch[0], batch[k]);
    total = reducer.combine(total, batch[0]);
  };
  int64_t first = (blockIdx.y * round) + team.rank;
  const int64_t stride = layout.reduced.strides[0][0];
  for (; layout.reduced.rank == 1 && first + round - team.size < length; first += gridDim.y * round) {
    take([&, start = start](int k) {
      return reducer.load(start + (first * stride) + (k * (team.size * stride)), team.line, first + (k * team.size));
    });
  }
  for (; first < length; first += gridDim.y * round) {
    // Past the end it reads the first again, so that no load waits for a branch.
    const auto position = [&](int k) { return first + (k * team.size) < length ? first + (k * team.size) : first; };
    int64_t offsets[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) offsets[k] = start + layout.reduced[position(k)][0];
    take([&](int k) {
      const Total loaded = reducer.load(offsets[k], team.line, position(k));
      return first + (k * team.size) < length ? loaded : reducer.identity();
    });
  }
  total = team.reduce(total, [&](Total a, Total b) { return reducer.combine(a, b); });
  if (!team.has_line || team.rank != 0) return;
  if (totals != nullptr) {
    totals[(blockIdx.y * teams.lines) + team.line] = total;
  } else {
    reducer.store(result, total);
  }
}

template <class Reducer>
void reduce(Launcher& launcher, ReductionLayout layout, const Reducer& reducer) {
  const int64_t lines = layout.kept.count;
  const bool strided = layout.kept.rank > 0 && layout.kept.strides[0][0] < layout.reduced.strides[0][0];
  const Teams teams(lines, layout.reduced.count, strided, 512);
  const int parts = teams.parts(layout.reduced.count, launcher.resident_threads());
  auto* totals = parts > 1 ? launcher.room_for<typename Reducer::Total>(lines * parts) : nullptr;
  launcher.launch(reduce_lines<Reducer>, grid_of(teams, parts), layout, teams, reducer, totals);
  if (parts == 1) return;
  layout.reduced = {};
  layout.reduced.add(parts, {0});
  const Teams last(lines, parts, true, 512);
  launcher.launch(reduce_lines<OfParts<Reducer>>, grid_of(last), layout, last, {reducer, totals, lines}, nullptr);
}

// A reducer's total that is two sums.
template <class T>
struct TwoSums {
  T first;
  T second;
};

template <class T>
struct AddsTwoSums {
  using Total = TwoSums<T>;
  __device__ Total identity() const { return {0, 0}; }
  __device__ Total combine(Total a, Total b) const { return {a.first + b.first, a.second + b.second}; }
};

}  // namespace shunt::cuda
