// Sums and argmax. Sums add in pairs, in an order that the sizes alone decide, so they are accurate however long
// they are and the same on any number of threads.
#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <array>
#include <limits>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/lane_types.h>
#include <shunt/backends/cpu/rows.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/reductions.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE <shunt/backends/cpu/reductions.cpp>
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

// A lane adds at most this many numbers one after another.
constexpr int64_t kSerial = 32;
// Columns are summed in strips this wide.
constexpr int64_t kStrip = 512;

template <class T>
HWY_INLINE Pack<T> sum_short_row(const T* row, int64_t length) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  std::array<Pack<T>, 4> sums{0, 0, 0, 0};
  int64_t i = 0;
  for (; i + (4 * kLanes) <= length; i += 4 * kLanes) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < 4; ++k) sums[k] = sums[k] + Pack<T>::load(row + i + (k * kLanes));
  }
  Pack<T> total = i == 0 ? sums[0] : (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for_each_pack<T>(length - i, [&](int64_t j, auto step) SHUNT_VECTOR { total = total + step.load(row + i + j); });
  return total;
}

template <class T>
T sum_row(const T* row, int64_t length) {
  constexpr int64_t kShort = 4 * kSerial * Pack<T>::kLanes;
  if (length <= kShort) return first_lane(sum_of_lanes(sum_short_row(row, length)));
  const int64_t half = ((length / kShort) + 1) / 2 * kShort;
  return sum_row(row, half) + sum_row(row + half, length - half);
}

template <class T>
void sum_strip(const T* rows, int64_t count, int64_t stride, int64_t width, T* sums) {
  if (count > 2 * kSerial) {
    std::array<T, kStrip> second;
    const int64_t half = count / 2;
    sum_strip(rows, half, stride, width, sums);
    sum_strip(rows + (half * stride), count - half, stride, width, second.data());
    for (int64_t i = 0; i < width; ++i) sums[i] += second[i];
    return;
  }
  // A few rows at a time, each of which is then read in order.
  for (int64_t first = 0; first < count; first += 8) {
    const int64_t last = std::min(count, first + 8);
    for_each_pack<T>(width, [&](int64_t i, auto step) SHUNT_VECTOR {
      Pack<T> sum = step.load(rows + (first * stride) + i);
      for (int64_t row = first + 1; row < last; ++row) sum = sum + step.load(rows + (row * stride) + i);
      step.store(first == 0 ? sum : sum + step.load(sums + i), sums + i);
    });
  }
}

// Contiguous [outer, length, inner] to [outer, inner].
template <class T>
void sum_middle(const T* input, int64_t outer, int64_t length, int64_t inner, T* sums) {
  const int64_t width = std::min(inner, kStrip);
  const int64_t strips = (inner + kStrip - 1) / kStrip;
  // Few long sums are cut into parts, which threads can share.
  const int64_t part = std::max<int64_t>(kGrain / width, 2);
  if (outer * strips < 16 && length >= 2 * part) {
    const int64_t parts = (length + part - 1) / part;
    pool::Vector<T> partial(outer * parts * inner);
    parallel_for(outer * parts, part * inner, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t first = task % parts * part;
        sum_middle(input + (((task / parts * length) + first) * inner), 1, std::min(part, length - first), inner,
                   &partial[task * inner]);
      }
    });
    return sum_middle(partial.data(), outer, parts, inner, sums);
  }
  parallel_for(outer * strips, (length * width) + 16, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t task = begin; task < end; ++task) {
      if (inner == 1) {
        sums[task] = sum_row(input + (task * length), length);
        continue;
      }
      const int64_t plane = task / strips;
      const int64_t column = task % strips * kStrip;
      sum_strip(input + (plane * length * inner) + column, length, inner, std::min(kStrip, inner - column),
                sums + (plane * inner) + column);
    }
  });
}

void sum_middle_of(ScalarType lanes, const void* input, int64_t outer, int64_t length, int64_t inner, void* sums) {
  visit_lanes(
      lanes, [&]<class T>() { sum_middle(static_cast<const T*>(input), outer, length, inner, static_cast<T*>(sums)); });
}

template <class T>
int64_t argmax_row(const T* row, int64_t length) {
  Pack<T> greatest = row[0];
  Mask<T> unordered = isnan(greatest);
  for_each_pack<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    const Pack<T> x = step.load(row + i, row[0]);
    greatest = fast_max(greatest, x);
    unordered = unordered || isnan(x);
  });
  const bool seek_nan = any_lane(unordered);
  greatest = max_of_lanes(greatest);
  for (int64_t i = 0;; i += Pack<T>::kLanes) {
    const Pack<T> x = i + Pack<T>::kLanes <= length ? Pack<T>::load(row + i) : Pack<T>::load(row + i, length - i);
    const auto lane = hn::FindFirstTrue(x.kTag, (seek_nan ? isnan(x) : x == greatest).raw);
    if (lane >= 0) return i + lane;
  }
}

void argmax_rows(const Rows& rows, ScalarType lanes, int64_t* indices) {
  visit_lanes(lanes, [&]<class T>() {
    rows.for_each(1, [&](int64_t i) { indices[i] = argmax_row(rows.row<T>(i), rows.length()); });
  });
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(sum_middle_of);
HWY_EXPORT(argmax_rows);

namespace {

// The sizes of a dense tensor in memory order, merged so that kept and reduced ones alternate. The first and the
// last are kept ones, if only of size 1.
Dims alternating_sizes(const Tensor& dense, IntArrayRef order, DimSet reduced) {
  Dims runs{1};
  for (const int64_t dim : order) {
    if (dense.sizes()[dim] == 1) continue;
    if (reduced.has(dim) != (runs.size() % 2 == 0)) runs.push_back(1);
    runs.back() *= dense.sizes()[dim];
  }
  while (runs.size() < 3 || runs.size() % 2 == 0) runs.push_back(1);
  return runs;
}

// Sums the innermost reduced run, again and again.
void sum_dense(const Tensor& input, IntArrayRef order, DimSet reduced, const Tensor& sums) {
  Dims runs = alternating_sizes(input, order, reduced);
  Tensor partial;
  for (const void* source = input.raw_data(); runs.size() > 1;
       source = partial.defined() ? partial.raw_data() : nullptr) {
    const int64_t inner = runs.back();
    const int64_t length = runs[runs.size() - 2];
    runs.resize(runs.size() - 2);
    int64_t outer = 1;
    for (const int64_t size : runs) outer *= size;
    Tensor next = runs.size() > 1 ? allocate({Geometry::contiguous(outer * inner), input.dtype()}, kCPU) : Tensor();
    HWY_DYNAMIC_DISPATCH(sum_middle_of)(input.dtype(), source, outer, length, inner,
                                        (next.defined() ? next : sums).raw_data());
    runs.back() *= inner;
    partial = std::move(next);
  }
}

}  // namespace

void sum(const Tensor& self, OptionalIntArrayRef dim, bool /*keepdim*/, std::optional<ScalarType> /*dtype*/,
         const Tensor& result) {
  if (self.numel() == 0) return fill_elements(result, 0);
  const DimSet reduced = DimSet::reduced(dim, self.dim());
  const ScalarType lanes = lane_type(result.dtype());
  const Dims order = self.geometry().stride_order();
  if (self.is_contiguous() && self.dtype() == lanes && result.dtype() == lanes)
    return sum_dense(self, order, reduced, result);

  // The elements take the result's dtype before they are added.
  Tensor input = self;
  for (const ScalarType dtype : {result.dtype(), lanes}) {
    if (input.dtype() == dtype && input.geometry().is_dense()) continue;
    const Tensor converted = allocate({Geometry::dense(self.sizes(), order), dtype}, kCPU);
    copy_elements(converted, input);
    input = converted;
  }
  const Dims kept = reduced_sizes(self.sizes(), reduced, true);
  const Tensor sums = allocate({Geometry::dense(kept, order), lanes}, kCPU);
  sum_dense(input, order, reduced, sums);
  TensorSpec with_kept_dims{Geometry::contiguous(kept), result.dtype()};
  with_kept_dims.geometry.offset = result.storage_offset();
  copy_elements(window_on(result, with_kept_dims), sums);
}

void argmax(const Tensor& self, std::optional<int64_t> dim, bool /*keepdim*/, const Tensor& result) {
  const ScalarType lanes = lane_type(self.dtype());
  Tensor input = self;
  if (!dim) {
    input = contiguous_as(self, lanes);
    input = window_on(input, {{{input.numel()}, {1}, input.storage_offset()}, lanes});
  }
  HWY_DYNAMIC_DISPATCH(argmax_rows)(Rows::reading(input, dim.value_or(0), lanes), lanes, result.raw_data<int64_t>());
}

}  // namespace shunt::cpu
#endif
