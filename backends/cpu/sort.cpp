// topk, and so sort. Each element becomes an unsigned key that is joined with its index, so one sort of integers
// orders the row, keeps equal elements in their order, and carries the indices along.
#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include <hwy/contrib/sort/vqsort.h>

#include <shunt/backends/cpu/rows.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/sort_key.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/sort.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE std::uint64_t joined(std::uint32_t key, std::uint64_t index) { return (std::uint64_t{key} << 32) | index; }
HWY_INLINE hwy::uint128_t joined(std::uint64_t key, std::uint64_t index) { return {index, key}; }
HWY_INLINE int64_t index_of(std::uint64_t entry) { return static_cast<std::uint32_t>(entry); }
HWY_INLINE int64_t index_of(hwy::uint128_t entry) { return static_cast<int64_t>(entry.lo); }

template <class T>
class RowSorter {
 public:
  RowSorter(int64_t length, int64_t wanted, bool largest)
      : keys_(length), entries_(length), wanted_(wanted), flip_(largest ? ~SortKey<T>{0} : 0) {}

  void operator()(const T* row, T* values, int64_t* indices) {
    const int64_t length = std::ssize(keys_);
    const SortKey<T> flip = flip_;
    SortKey<T>* keys = keys_.data();
    Entry* entries = entries_.data();
    for (int64_t i = 0; i < length; ++i) keys[i] = sort_key(row[i]) ^ flip;
    int64_t count = length;
    if (wanted_ <= kGroups / 2 && length >= 2 * kGroups) {
      count = keep_candidates();
    } else {
      for (int64_t i = 0; i < length; ++i) entries[i] = joined(keys[i], i);
    }
    // Without vector instructions, Highway's sort aborts on 128-bit entries.
    if (length <= 16 || HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128) {
      std::sort(entries, entries + count);
    } else {
      (sorter_ ? *sorter_ : sorter_.emplace())(entries, count, hwy::SortAscending());
    }
    for (int64_t i = 0; i < wanted_; ++i) {
      indices[i] = index_of(entries[i]);
      values[i] = row[indices[i]];
    }
  }

 private:
  using Entry = decltype(joined(SortKey<T>(), 0));
  static constexpr int64_t kGroups = 64;

  // The k-th least of the groups' least keys bounds the k least keys of all, and few others are within it.
  int64_t keep_candidates() {
    const int64_t length = std::ssize(keys_);
    std::array<SortKey<T>, kGroups> least;
    std::copy_n(keys_.begin(), kGroups, least.begin());
    for (int64_t first = kGroups; first + kGroups <= length; first += kGroups) {
      for (int64_t i = 0; i < kGroups; ++i) least[i] = std::min(least[i], keys_[first + i]);
    }
    SortKey<T> bound = ~SortKey<T>{0};
    for (const SortKey<T> key : least) {
      SortKey<T> at_most = 0;
      for (const SortKey<T> other : least) at_most += other <= key ? 1 : 0;
      bound = std::min(bound, std::cmp_less(at_most, wanted_) ? bound : key);
    }
    int64_t count = 0;
    for_each_pack<SortKey<T>>(length, [&](int64_t first, auto step) SHUNT_VECTOR {
      std::uint64_t lanes = 0;
      hn::StoreMaskBits(Tag<SortKey<T>>(),
                        (step.load(&keys_[first]) <= bound && Pack<SortKey<T>>::first(step.count)).raw,
                        reinterpret_cast<std::uint8_t*>(&lanes));
      for (; lanes != 0; lanes &= lanes - 1) {
        const int64_t index = first + std::countr_zero(lanes);
        entries_[count++] = joined(keys_[index], index);
      }
    });
    return count;
  }

  pool::Vector<SortKey<T>> keys_;
  pool::Vector<Entry> entries_;
  std::optional<hwy::Sorter> sorter_;
  int64_t wanted_;
  SortKey<T> flip_;
};

void select_rows(const Tensor& self, int64_t dim, bool largest, const Tensor& values, const Tensor& indices) {
  // An index beyond 32 bits needs the wide entries.
  const bool long_rows = self.dim() > 0 && self.size(dim) > UINT32_MAX;
  visit_lanes(long_rows ? promote_types(self.dtype(), self.is_floating_point() ? kDouble : kLong) : self.dtype(),
              [&]<class T>() {
                const Rows rows = Rows::reading(self, dim, scalar_type_of<T>);
                const Rows chosen = Rows::writing(values, dim, scalar_type_of<T>);
                const Rows places = Rows::writing(indices, dim, kLong);
                parallel_for(rows.count(), rows.length() + (32 * chosen.length()), [&](int64_t begin, int64_t end) {
                  RowSorter<T> sort(rows.length(), chosen.length(), largest);
                  for (int64_t i = begin; i < end; ++i) sort(rows.row<T>(i), chosen.row<T>(i), places.row<int64_t>(i));
                });
                chosen.finish();
                places.finish();
              });
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(select_rows);

void topk(const Tensor& self, int64_t /*k*/, int64_t dim, bool largest, bool /*sorted*/, const Tensor& result,
          const Tensor& result1) {
  HWY_DYNAMIC_DISPATCH(select_rows)(self, dim, largest, result, result1);
}

}  // namespace shunt::cpu
#endif
