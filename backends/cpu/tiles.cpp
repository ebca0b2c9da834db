#include <shunt/backends/cpu/target.h>

#include <shunt/backends/cpu/tiles.h>
#include <shunt/ops/core/lane_types.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/tiles.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

// With two packs in a row, the sums take 12 of AVX2's 16 registers.
constexpr int64_t kMostRows = 6;
constexpr int64_t kStepsPerLine = 4;

// The last pack ends with the tile, so it may overlap the first.
template <int64_t kRows, int64_t kPacks, class T, class Step>
HWY_INLINE void multiply_tile(const Product<T>& p, Step step, Upcoming& upcoming) {
  const std::array<int64_t, 2> places{0, p.columns - step.count};
  Pack<T> sums[kRows][kPacks];
#pragma GCC unroll 12
  for (int64_t i = 0; i < kRows * kPacks; ++i) sums[i / kPacks][i % kPacks] = 0;
#pragma GCC unroll 6
  for (int64_t i = 0; i < kRows; ++i) __builtin_prefetch(p.c.at(i, p.columns - 1), 1);
  const T* upper = p.a.data;
  const T* lower = p.a.at(kRows > 3 ? 3 : 0, 0);
  const T* terms = p.b.data;
  for (int64_t left = p.depth; left > 0; --left) {
    if (left % kStepsPerLine == 0) upcoming.fetch_line();
    __builtin_prefetch(terms + (8 * p.b.row_stride));
    Pack<T> packs[kPacks];
#pragma GCC unroll 2
    for (int64_t j = 0; j < kPacks; ++j) packs[j] = step.load(terms + places[j]);
#pragma GCC unroll 6
    for (int64_t i = 0; i < kRows; ++i) {
      const Pack<T> factor = (i < 3 ? upper : lower)[i % 3 * p.a.row_stride];
#pragma GCC unroll 2
      for (int64_t j = 0; j < kPacks; ++j) sums[i][j] = sums[i][j] + (factor * packs[j]);
    }
    upper += p.a.column_stride;
    lower += p.a.column_stride;
    terms += p.b.row_stride;
  }
#pragma GCC unroll 6
  for (int64_t i = 0; i < kRows; ++i) {
#pragma GCC unroll 2
    for (int64_t j = 0; j < kPacks; ++j) {
      if (p.accumulate) sums[i][j] = sums[i][j] + step.load(p.c.at(i, 0) + places[j]);
    }
#pragma GCC unroll 2
    for (int64_t j = 0; j < kPacks; ++j) step.store(sums[i][j], p.c.at(i, 0) + places[j]);
  }
}

template <int64_t kRows, class T>
HWY_NOINLINE void multiply_rows(const Product<T>& whole, Upcoming& shared) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  Product<T> p = whole;
  Upcoming upcoming = shared;
  if (p.columns < kLanes) multiply_tile<kRows, 1>(p, LastStep<T>{p.columns}, upcoming);
  for (int64_t left = p.columns; left >= kLanes; left -= p.columns) {
    // What is left must be a whole pack, or nothing.
    p.columns = left <= 2 * kLanes ? left : (left < 3 * kLanes ? kLanes : 2 * kLanes);
    p.columns == kLanes ? multiply_tile<kRows, 1>(p, WholeStep<T>(), upcoming)
                        : multiply_tile<kRows, 2>(p, WholeStep<T>(), upcoming);
    p.b.data += p.columns;
    p.c.data += p.columns;
  }
  shared = upcoming;
}

template <class T>
void multiply_block(const Product<T>& p, Upcoming upcoming) {
  static constexpr std::array kByRows{multiply_rows<1, T>, multiply_rows<2, T>, multiply_rows<3, T>,
                                      multiply_rows<4, T>, multiply_rows<5, T>, multiply_rows<6, T>};
  Product<T> part = p;
  for (int64_t left = p.rows; left > 0; left -= part.rows) {
    // Fewer than four rows would wait for each other's sums.
    part.rows = left <= kMostRows ? left : (left == 7 || left == 8 || left == 13 || left == 14 ? 4 : kMostRows);
    // Where few columns read it, it is a that comes from afar.
    if (p.rows > 4 * p.columns) upcoming = {part.a.from(part.rows, 0), std::min(left - part.rows, kMostRows), p.depth};
    kByRows[part.rows - 1](part, upcoming);
    part.a = part.a.from(part.rows, 0);
    part.c = part.c.from(part.rows, 0);
  }
}

void multiply_any(ScalarType dtype, const void* product, const Upcoming& upcoming) {
  visit_lanes(dtype, [&]<class T>() { multiply_block(*static_cast<const Product<T>*>(product), upcoming); });
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(multiply_any);

template <class T>
void multiply_in_tiles(const Product<T>& product, Upcoming upcoming) {
  HWY_DYNAMIC_DISPATCH(multiply_any)(scalar_type_of<T>, &product, upcoming);
}

template void multiply_in_tiles(const Product<float>&, Upcoming);
template void multiply_in_tiles(const Product<double>&, Upcoming);
template void multiply_in_tiles(const Product<std::int32_t>&, Upcoming);
template void multiply_in_tiles(const Product<int64_t>&, Upcoming);

}  // namespace shunt::cpu
#endif
