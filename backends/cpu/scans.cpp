// Running sums and recurrences, a row at a time.
#include <shunt/backends/cpu/target.h>

#include <type_traits>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/rows.h>
#include <shunt/ops/core/lane_types.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/scans.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

template <class T>
using Wide = std::conditional_t<std::floating_point<T>, double, T>;

template <class T>
HWY_INLINE Pack<T> lanes_at(Pack<T> x, Pack<hwy::MakeSigned<T>> indices) {
  return hn::TableLookupLanes(x.raw, hn::IndicesFromVec(x.kTag, indices.raw));
}

// First within each block of 16 bytes, where shifts are cheap, and then from block to block.
template <class T>
HWY_INLINE Pack<T> running_sums_of_lanes(Pack<T> x) {
#if HWY_TARGET != HWY_SCALAR
  using Indices = Pack<hwy::MakeSigned<T>>;
  constexpr int64_t kBlock = 16 / sizeof(T);
  x = hn::Add(x.raw, hn::ShiftLeftLanes<1>(x.kTag, x.raw));
  if constexpr (kBlock == 4) x = hn::Add(x.raw, hn::ShiftLeftLanes<2>(x.kTag, x.raw));
  const Indices last_of_block = Indices(hn::Iota(Indices::kTag, 0)) | Indices(kBlock - 1);
#pragma GCC unroll 2
  for (int64_t shift = kBlock; shift < Pack<T>::kLanes; shift *= 2)
    x = x + where(Pack<T>::first(shift), 0, lanes_at(x, fast_max(last_of_block - shift, 0)));
#endif
  return x;
}

// Each stretch is summed by itself and added to a wide total of those before it, which keeps long rows accurate.
template <class T>
void cumsum_row(const T* x, T* y, int64_t length) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  constexpr int64_t kStretch = 32 * kLanes;
  Wide<T> before = 0;
  for (int64_t first = 0; first < length; first += kStretch) {
    const Pack<T> base = before;
    Pack<T> carry = 0;
    for_each_pack<T>(std::min(kStretch, length - first), [&](int64_t i, auto step) SHUNT_VECTOR {
      const Pack<T> sums = running_sums_of_lanes(step.load(x + first + i));
      step.store(sums + carry + base, y + first + i);
      carry = carry + lanes_at(sums, kLanes - 1);
    });
    before += first_lane(carry);
  }
}

void running_sums(const Tensor& self, int64_t dim, const Tensor& result) {
  visit_lanes(result.dtype(), [&]<class T>() {
    const Rows x = Rows::reading(self, dim, scalar_type_of<T>);
    const Rows y = Rows::writing(result, dim, scalar_type_of<T>);
    x.for_each(2, [&](int64_t i) { cumsum_row(x.row<T>(i), y.row<T>(i), x.length()); });
    y.finish();
  });
}

void run_recurrences(const Tensor& factors, const Tensor& terms, int64_t dim, const Tensor& result) {
  visit_lanes(result.dtype(), [&]<class T>() {
    const Rows a = Rows::reading(factors, dim, scalar_type_of<T>);
    const Rows b = Rows::reading(terms, dim, scalar_type_of<T>);
    const Rows y = Rows::writing(result, dim, scalar_type_of<T>);
    y.for_each(8, [&](int64_t row) HWY_ATTR {
      Wide<T> running = 0;
      for (int64_t i = 0; i < y.length(); ++i) {
        running = i == 0 ? b.row<T>(row)[0] : (a.row<T>(row)[i] * running) + b.row<T>(row)[i];
        y.row<T>(row)[i] = static_cast<T>(running);
      }
    });
    y.finish();
  });
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(running_sums);
HWY_EXPORT(run_recurrences);

void cumsum(const Tensor& self, int64_t dim, std::optional<ScalarType> /*dtype*/, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(running_sums)(self.dtype() == result.dtype() ? self : contiguous_as(self, result.dtype()), dim,
                                     result);
}

void recurrence(const Tensor& factors, const Tensor& terms, int64_t dim, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(run_recurrences)(factors, terms, dim, result);
}

}  // namespace shunt::cpu
#endif
