// Reductions over any dimensions. They combine in pairs, in an order that the sizes alone decide, so sums are
// accurate however long they are and the same on any number of threads.
#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <array>
#include <limits>

#include <shunt/backends/cpu/convert.h>
#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/matrix.h>
#include <shunt/backends/cpu/reductions.h>
#include <shunt/backends/cpu/rows.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/reductions.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/reductions.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

// A lane combines at most this many numbers one after another.
constexpr int64_t kSerial = 32;
// Columns are reduced in strips this wide.
constexpr int64_t kStrip = 512;
constexpr int64_t kShortRow = 7;

template <class Lane>
struct Sum {
  using T = Lane;
  static constexpr T kIdentity = 0;
  static HWY_INLINE Pack<T> combine(Pack<T> a, Pack<T> b) { return a + b; }
  static HWY_INLINE T across(Pack<T> x) { return first_lane(sum_of_lanes(x)); }
};

template <class Lane>
struct Product {
  using T = Lane;
  static constexpr T kIdentity = 1;
  static HWY_INLINE Pack<T> combine(Pack<T> a, Pack<T> b) { return a * b; }
  static HWY_INLINE T across(Pack<T> x) {
    T product = 1;
    for (const T lane : x.lanes()) product *= lane;
    return product;
  }
};

template <class Lane, bool kGreatest>
struct Extreme {
  using T = Lane;
  using Limits = std::numeric_limits<T>;
  static constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  static constexpr T kIdentity = kGreatest ? kLowest : kHighest;
  static HWY_INLINE Pack<T> combine(Pack<T> a, Pack<T> b) { return kGreatest ? maximum(a, b) : minimum(a, b); }
  static HWY_INLINE T across(Pack<T> x) {
    return any_lane(isnan(x)) ? Limits::quiet_NaN() : first_lane(kGreatest ? max_of_lanes(x) : min_of_lanes(x));
  }
};

template <class Op, class T = typename Op::T>
T reduce_row(const T* row, int64_t length) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  constexpr int64_t kShort = 4 * kSerial * kLanes;
  if (length > kShort) {
    const int64_t half = ((length / kShort) + 1) / 2 * kShort;
    const T first = reduce_row<Op>(row, half);
    return first_lane(Op::combine(first, reduce_row<Op>(row + half, length - half)));
  }
  std::array<Pack<T>, 4> parts{Op::kIdentity, Op::kIdentity, Op::kIdentity, Op::kIdentity};
  int64_t i = 0;
  for (; i + (4 * kLanes) <= length; i += 4 * kLanes) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < 4; ++k) parts[k] = Op::combine(parts[k], Pack<T>::load(row + i + (k * kLanes)));
  }
  Pack<T> total = i == 0 ? parts[0] : Op::combine(Op::combine(parts[0], parts[1]), Op::combine(parts[2], parts[3]));
  for_each_pack<T>(length - i, [&](int64_t j, auto step)
                                   SHUNT_VECTOR { total = Op::combine(total, step.load(row + i + j, Op::kIdentity)); });
  return Op::across(total);
}

template <class Op, class T = typename Op::T>
void reduce_strip(const T* rows, int64_t count, int64_t stride, int64_t width, T* totals) {
  // Short rows that follow one another are taken many at a time, as one long row.
  if (constexpr int64_t kFold = 16; stride == width && width < kFold && count >= 4 * kFold) {
    std::array<T, 2 * kFold * kFold> folded;
    reduce_strip<Op>(rows, count / kFold, kFold * width, kFold * width, folded.data());
    std::copy_n(rows + (count / kFold * kFold * width), count % kFold * width, &folded[kFold * width]);
    return reduce_strip<Op>(folded.data(), kFold + (count % kFold), width, width, totals);
  }
  if (count > 2 * kSerial) {
    std::array<T, kStrip> second;
    const int64_t half = count / 2;
    reduce_strip<Op>(rows, half, stride, width, totals);
    reduce_strip<Op>(rows + (half * stride), count - half, stride, width, second.data());
    for_each_pack<T>(width, [&](int64_t i, auto step) SHUNT_VECTOR {
      step.store(Op::combine(step.load(totals + i), step.load(&second[i])), totals + i);
    });
    return;
  }
  // A few rows at a time, each of which is then read in order.
  for (int64_t first = 0; first < count; first += 8) {
    const int64_t last = std::min(count, first + 8);
    for_each_pack<T>(width, [&](int64_t i, auto step) SHUNT_VECTOR {
      Pack<T> total = step.load(rows + (first * stride) + i);
      for (int64_t row = first + 1; row < last; ++row) total = Op::combine(total, step.load(rows + (row * stride) + i));
      step.store(first == 0 ? total : Op::combine(total, step.load(totals + i)), totals + i);
    });
  }
}

// Rows that would not fill a pack are turned into columns, so that each is one lane.
template <class Op, class T = typename Op::T>
void reduce_short_rows(const T* rows, int64_t count, int64_t stride, int64_t length, T* totals) {
  std::array<T, kShortRow * kStrip> turned;
  for (int64_t first = 0; first < count; first += kStrip) {
    const int64_t width = std::min(kStrip, count - first);
    copy_matrix<T>({turned.data(), width, 1}, Matrix<const T>{rows + (first * stride), 1, stride}, length, width);
    reduce_strip<Op>(turned.data(), length, width, width, totals + first);
  }
}

template <class Op, class T = typename Op::T>
void reduce_middle(const void* elements, Middle middle, void* results) {
  const int64_t outer = middle.outer;
  const int64_t length = middle.length;
  const int64_t inner = middle.inner;
  const auto* input = static_cast<const T*>(elements);
  auto* totals = static_cast<T*>(results);
  const int64_t width = std::min(inner, kStrip);
  const int64_t strips = (inner + kStrip - 1) / kStrip;
  // Few long runs are cut into parts, which threads can share.
  if (outer * strips < 16 && length * width >= 2 * kGrain) {
    const int64_t part = kGrain / width;
    const int64_t parts = (length + part - 1) / part;
    pool::Vector<T> partial(outer * parts * inner);
    parallel_for(outer * parts, part * inner, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t first = task % parts * part;
        reduce_middle<Op>(input + (task / parts * middle.outer_stride) + (first * middle.stride),
                          {1, std::min(part, length - first), inner, 0, middle.stride}, &partial[task * inner]);
      }
    });
    return reduce_middle<Op>(partial.data(), {outer, parts, inner}, totals);
  }
  parallel_for(outer * strips, (length * width) + 16, [&](int64_t begin, int64_t end) HWY_ATTR {
    if (inner == 1 && length <= kShortRow && outer >= kSerial)
      return reduce_short_rows<Op>(input + (begin * middle.outer_stride), end - begin, middle.outer_stride, length,
                                   totals + begin);
    for (int64_t task = begin; task < end; ++task) {
      if (inner == 1) {
        totals[task] = reduce_row<Op>(input + (task * middle.outer_stride), length);
        continue;
      }
      const int64_t plane = task / strips;
      const int64_t column = task % strips * kStrip;
      reduce_strip<Op>(input + (plane * middle.outer_stride) + column, length, middle.stride,
                       std::min(kStrip, inner - column), totals + (plane * inner) + column);
    }
  });
}

ReduceMiddle reducer(Combine combine, ScalarType lanes) {
  return visit_lanes(lanes, [&]<class T>() {
    static constexpr std::array<ReduceMiddle, 4> kByCombine{reduce_middle<Sum<T>>, reduce_middle<Product<T>>,
                                                            reduce_middle<Extreme<T, true>>,
                                                            reduce_middle<Extreme<T, false>>};
    return kByCombine[static_cast<std::size_t>(combine)];
  });
}

template <class Op, class T = typename Op::T>
int64_t find_extreme(const T* row, int64_t length) {
  const Pack<T> extreme = reduce_row<Op>(row, length);
  const bool seek_nan = any_lane(isnan(extreme));
  constexpr int64_t kLanes = Pack<T>::kLanes;
  const auto is_at = [&](int64_t i) SHUNT_VECTOR { return Pack<T>::load(row + i) == extreme; };
  int64_t i = 0;
  while (!seek_nan && i + (4 * kLanes) < length &&
         !any_lane((is_at(i) || is_at(i + kLanes)) || (is_at(i + (2 * kLanes)) || is_at(i + (3 * kLanes)))))
    i += 4 * kLanes;
  for (;; i += kLanes) {
    const Pack<T> x = AnyStep<T>{length - i}.load(row + i);
    const auto lane = hn::FindFirstTrue(x.kTag, (seek_nan ? isnan(x) : x == extreme).raw);
    if (lane >= 0) return i + lane;
  }
}

void find_extremes(const Rows& rows, ScalarType lanes, bool greatest, int64_t* indices) {
  visit_lanes(lanes, [&]<class T>() {
    const auto find = greatest ? find_extreme<Extreme<T, true>> : find_extreme<Extreme<T, false>>;
    rows.for_each(1, [&](int64_t i) { indices[i] = find(rows.row<T>(i), rows.length()); });
  });
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(reducer);
HWY_EXPORT(find_extremes);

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

// Reduces the innermost reduced run, again and again.
void reduce_dense(Combine combine, const Tensor& input, IntArrayRef order, DimSet reduced, const Tensor& totals) {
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
    reduce_loop(combine, input.dtype())(source, {outer, length, inner}, (next.defined() ? next : totals).raw_data());
    runs.back() *= inner;
    partial = std::move(next);
  }
}

// A tensor as it lies, gaps and all, if its dimensions merge that far in their own order.
std::optional<Middle> as_middle(const Tensor& tensor, DimSet reduced) {
  std::array<int64_t, 3> sizes{1, 1, 1};
  std::array<int64_t, 3> strides{1, 1, 1};
  std::size_t run = 0;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) == 1) continue;
    if (reduced.has(dim) != (run == 1)) ++run;
    if (run == sizes.size()) return std::nullopt;
    if (sizes[run] > 1 && strides[run] != tensor.size(dim) * tensor.stride(dim)) return std::nullopt;
    sizes[run] *= tensor.size(dim);
    strides[run] = tensor.stride(dim);
  }
  if (strides[sizes[2] > 1 ? 2 : 1] != 1) return std::nullopt;
  return Middle{sizes[0], sizes[1], sizes[2], strides[0], strides[1]};
}

// Elements of another dtype are converted a slab at a time, and reduced while that is in the cache.
constexpr int64_t kSlab = 4096;

void reduce_converted(ReduceMiddle loop, const Tensor& self, Middle middle, const Tensor& totals) {
  const int64_t rows = std::min(middle.length, kSlab / middle.inner);
  const int64_t parts = (middle.length + rows - 1) / rows;
  const int64_t planes = parts == 1 ? kSlab / (middle.length * middle.inner) : 1;
  const Tensor partial =
      parts == 1 ? totals : allocate({Geometry::contiguous(middle.outer * parts * middle.inner), totals.dtype()}, kCPU);
  const auto reduce_slab = [&](int64_t plane, int64_t part) {
    alignas(64) std::array<std::byte, kSlab * sizeof(double)> slab;
    const Middle own{std::min(planes, middle.outer - plane), std::min(rows, middle.length - (part * rows)),
                     middle.inner};
    const int64_t first = ((plane * middle.length) + (part * rows)) * middle.inner;
    convert_block({slab.data(), totals.dtype(), 0, 1},
                  {self.raw_data() + (first * self.element_size()), self.dtype(), 0, 1}, 1,
                  own.outer * own.outer_stride);
    loop(slab.data(), own, partial.raw_data() + (((plane * parts) + part) * middle.inner * partial.element_size()));
  };
  parallel_for((middle.outer + planes - 1) / planes * parts, kSlab, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) reduce_slab(task / parts * planes, task % parts);
  });
  if (parts > 1) loop(partial.raw_data(), {middle.outer, parts, middle.inner}, totals.raw_data());
}

void locate_extremes(const Tensor& self, std::optional<int64_t> dim, bool greatest, const Tensor& result) {
  const ScalarType lanes = lane_type(self.dtype());
  Tensor input = self;
  if (!dim) {
    input = contiguous_as(self, lanes);
    input = window_on(input, {{{input.numel()}, {1}, input.storage_offset()}, lanes});
  }
  HWY_DYNAMIC_DISPATCH(find_extremes)(Rows::reading(input, dim.value_or(0), lanes), lanes, greatest,
                                      result.raw_data<int64_t>());
}

}  // namespace

ReduceMiddle reduce_loop(Combine combine, ScalarType lanes) { return HWY_DYNAMIC_DISPATCH(reducer)(combine, lanes); }

void reduce(Combine combine, const Tensor& self, OptionalIntArrayRef dims, const Tensor& result) {
  if (self.numel() == 0) return fill_elements(result, combine == Combine::Product ? 1 : 0);
  const DimSet reduced = DimSet::reduced(dims, self.dim());
  const ScalarType lanes = lane_type(result.dtype());
  const bool converts = self.dtype() != lanes || result.dtype() != lanes;
  const std::optional<Middle> middle = as_middle(self, reduced);
  if (middle && !converts) return reduce_loop(combine, lanes)(self.raw_data(), *middle, result.raw_data());
  if (middle && self.is_contiguous() && middle->inner <= kSlab / 8 &&
      (self.dtype() == result.dtype() || result.dtype() == lanes)) {
    const Staged totals(result, lanes);
    reduce_converted(reduce_loop(combine, lanes), self, *middle, totals.tensor());
    return totals.finish();
  }
  const Dims order = self.geometry().stride_order();
  if (!converts && self.is_contiguous()) return reduce_dense(combine, self, order, reduced, result);

  Tensor input = self;
  for (const ScalarType dtype : {result.dtype(), lanes}) {
    if (input.dtype() == dtype && input.geometry().is_dense()) continue;
    const Tensor converted = allocate({Geometry::dense(self.sizes(), order), dtype}, kCPU);
    copy_elements(converted, input);
    input = converted;
  }
  const Dims kept = reduced_sizes(self.sizes(), reduced, true);
  const Tensor totals = allocate({Geometry::dense(kept, order), lanes}, kCPU);
  reduce_dense(combine, input, order, reduced, totals);
  TensorSpec with_kept_dims{Geometry::contiguous(kept), result.dtype()};
  with_kept_dims.geometry.offset = result.storage_offset();
  copy_elements(window_on(result, with_kept_dims), totals);
}

void sum(const Tensor& self, OptionalIntArrayRef dim, bool /*keepdim*/, std::optional<ScalarType> /*dtype*/,
         const Tensor& result) {
  reduce(Combine::Sum, self, dim, result);
}

void prod(const Tensor& self, int64_t dim, bool /*keepdim*/, std::optional<ScalarType> /*dtype*/,
          const Tensor& result) {
  reduce(Combine::Product, self, dim, result);
}

void amax(const Tensor& self, IntArrayRef dim, bool /*keepdim*/, const Tensor& result) {
  reduce(Combine::Greatest, self, dim, result);
}

void amin(const Tensor& self, IntArrayRef dim, bool /*keepdim*/, const Tensor& result) {
  reduce(Combine::Least, self, dim, result);
}

void argmax(const Tensor& self, std::optional<int64_t> dim, bool /*keepdim*/, const Tensor& result) {
  locate_extremes(self, dim, true, result);
}

void argmin(const Tensor& self, std::optional<int64_t> dim, bool /*keepdim*/, const Tensor& result) {
  locate_extremes(self, dim, false, result);
}

}  // namespace shunt::cpu
#endif
