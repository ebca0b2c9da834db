// The skeleton of every reduction. Its order depends on the layout and the device alone, so results repeat exactly.
//
// A reducer has a type `Total`, and `identity()`, `load(offset, line, position)`, `combine(a, b)` and
// `store(offset, total)`. `load` may be called more than once for an element. One that reads nothing but `input` has
// `of(element, line, position)` in the place of `load`, and is read in vectors. It may have `combine_in_order(a, b)`
// for elements of which `b` comes later.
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
struct OfParts {
  using Total = typename Reducer::Total;

  __device__ Total identity() const { return reducer.identity(); }
  __device__ Total load(int64_t /*offset*/, int64_t line, int64_t part) const { return totals[(part * lines) + line]; }
  __device__ Total combine(Total a, Total b) const { return reducer.combine(a, b); }
  __device__ void store(int64_t offset, Total total) const { reducer.store(offset, total); }

  Reducer reducer;
  const Total* totals;
  int64_t lines;
};

template <class Reducer>
concept ReadsOneTensor = requires(Reducer reducer) { reducer.of(*reducer.input, 0, 0); };

template <class Reducer>
constexpr int element_bytes() {
  if constexpr (ReadsOneTensor<Reducer>) {
    return sizeof(*Reducer::input);
  } else {
    return sizeof(double);
  }
}

// What one thread adds up of part blockIdx.y of its team's line.
template <class Reducer>
class LineTotal {
 public:
  using Total = typename Reducer::Total;

  __device__ LineTotal(const Reducer& reducer, const Team& team, const Places<1>& places, int64_t start)
      : total(reducer.identity()),
        reducer_(reducer),
        team_(team),
        start_(start),
        length_(team.has_line ? places.count : 0) {
    if constexpr (ReadsOneTensor<Reducer>) {
      if (!team.across && places.rank == 1 && places.strides[0][0] == 1) {
        add_vectors(reducer.input + start);
        return;
      }
    }
    add_scattered(places, places.rank == 1 ? add_evenly_spaced(places.strides[0][0]) : 0);
  }

  Total total;

 private:
  __device__ Total load(int64_t offset, int64_t position) const {
    if constexpr (ReadsOneTensor<Reducer>) {
      return reducer_.of(reducer_.input[start_ + offset], team_.line, position);
    } else {
      return reducer_.load(start_ + offset, team_.line, position);
    }
  }

  template <int kCount, class Term>
  __device__ void add(const Term& term) {
    Total terms[kCount];
#pragma unroll
    for (int k = 0; k < kCount; ++k) terms[k] = term(k);
#pragma unroll
    for (int k = 1; k < kCount; ++k) {
      if constexpr (requires { reducer_.combine_in_order(total, total); }) {
        terms[0] = reducer_.combine_in_order(terms[0], terms[k]);
      } else {
        terms[0] = reducer_.combine(terms[0], terms[k]);
      }
    }
    total = reducer_.combine(total, terms[0]);
  }

  template <class T>
  __device__ void add_vectors(const T* line) {
    constexpr int kLanes = 16 / sizeof(T);
    constexpr int kAtOnce = 4;
    const int64_t head = std::min<int64_t>(-reinterpret_cast<std::uintptr_t>(line) % 16 / sizeof(T), length_);
    const int64_t count = (length_ - head) / kLanes;
    const auto* vectors = reinterpret_cast<const Vector<T, kLanes>*>(line + head);
    const int64_t round = team_.size * kAtOnce;
    for (int64_t first = (blockIdx.y * round) + team_.rank; first < count; first += gridDim.y * round) {
      Vector<T, kLanes> loaded[kAtOnce];
      // Past the end it reads the last again, so that no load waits for a branch.
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) loaded[i] = vectors[std::min(first + (i * team_.size), count - 1)];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int64_t index = first + (i * team_.size);
        if (index < count)
          add<kLanes>([&](int k) { return reducer_.of(loaded[i][k], team_.line, head + (index * kLanes) + k); });
      }
    }
    // The elements before the first vector and after the last.
    for (int i = team_.rank; blockIdx.y == 0 && i < length_ - (count * kLanes); i += team_.size) {
      const int64_t position = i < head ? i : i + (count * kLanes);
      add<1>([&](int /*k*/) { return load(position, position); });
    }
  }

  // Takes whole rounds, and gives the position after them.
  __device__ int64_t add_evenly_spaced(int64_t stride) {
    constexpr int kAtOnce = std::min<int>(64 / element_bytes<Reducer>(), sizeof(Total) > 4 ? 16 : 32);
    const int round = team_.size * kAtOnce;
    const int64_t end = length_ & -int64_t{round};
    for (int64_t first = (int64_t{blockIdx.y} * round) + team_.rank; first < end; first += int64_t{gridDim.y} * round) {
      add<kAtOnce>(
          [&](int k) { return load((first * stride) + (k * (team_.size * stride)), first + (k * team_.size)); });
    }
    return end;
  }

  __device__ void add_scattered(const Places<1>& places, int64_t begin) {
    const int64_t round = team_.size * kBatch;
    for (int64_t first = begin + (blockIdx.y * round) + team_.rank; first < length_; first += gridDim.y * round) {
      const auto has = [&](int k) { return first + (k * team_.size) < length_; };
      const auto position = [&](int k) { return has(k) ? first + (k * team_.size) : first; };
      int64_t offsets[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) offsets[k] = places[position(k)][0];
      add<kBatch>([&](int k) {
        const Total loaded = load(offsets[k], position(k));
        return has(k) ? loaded : reducer_.identity();
      });
    }
  }

  const Reducer& reducer_;
  const Team& team_;
  int64_t start_;
  int64_t length_;
};

// With `totals`, blockIdx.y is a part of each line, whose total goes there.
template <class Reducer>
__global__ void __launch_bounds__(512, 2)
    reduce_lines(const __grid_constant__ ReductionLayout layout, Teams teams, const __grid_constant__ Reducer reducer,
                 typename Reducer::Total* totals) {
  await_turn();
  using Total = typename Reducer::Total;
  const Team team(teams);
  const auto [start, result] = layout.kept[team.has_line ? team.line : 0];
  Total total = LineTotal(reducer, team, layout.reduced, start).total;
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
  const Teams teams(lines, layout.reduced.count, strided, 512, 256 / element_bytes<Reducer>());
  const int parts = teams.parts(layout.reduced.count, launcher.resident_threads(), layout.reduced.rank > 1);
  auto* totals = parts > 1 ? launcher.room_for<typename Reducer::Total>(lines * parts) : nullptr;
  launcher.launch(reduce_lines<Reducer>, grid_of(teams, parts), layout, teams, reducer, totals);
  if (parts == 1) return;
  layout.reduced = {};
  layout.reduced.add(parts, {0});
  const Teams last(lines, parts, true, 512, kBatch);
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
