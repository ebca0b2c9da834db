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

// Each stretch is summed by itself and added to a wide total of those before it, which keeps long rows accurate.
template <class T>
void cumsum_row(const T* x, T* y, int64_t length) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  constexpr int64_t kStretch = 32 * kLanes;
  using Indices = Pack<hwy::MakeSigned<T>>;
  const Indices lane = hn::Iota(Indices::kTag, 0);
  Wide<T> before = 0;
  for (int64_t first = 0; first < length; first += kStretch) {
    const Pack<T> base = before;
    Pack<T> carry = 0;
    for_each_pack<T>(std::min(kStretch, length - first), [&](int64_t i, auto step) SHUNT_VECTOR {
      Pack<T> sums = step.load(x + first + i);
#pragma GCC unroll 4
      for (int64_t shift = 1; shift < kLanes; shift *= 2)
        sums = where(Pack<T>::first(shift), sums, sums + lanes_at(sums, fast_max(lane - shift, 0)));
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
