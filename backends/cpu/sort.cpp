// topk, and so sort. Each element becomes an unsigned key, whose leading bits are joined with its index. So one sort of
// narrow integers orders the row, keeps equal elements in their order, and carries the indices along.
#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>
#include <span>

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

// So few are sorted by comparing each with every other, which needs no branch.
constexpr int64_t kFew = 64;

// For each, how many are less.
template <class T>
HWY_INLINE std::array<T, kFew> ranks_of(std::span<const T> few) {
  std::array<T, kFew> ranks;
  for_each_pack<T>(std::ssize(few), [&](int64_t i, auto step) SHUNT_VECTOR {
    const Pack<T> own = step.load(&few[i]);
    Pack<T> rank = 0;
    for (const T other : few) rank = hn::Sub(rank.raw, hn::VecFromMask(Tag<T>(), (other < own).raw));
    rank.store(&ranks[i]);
  });
  return ranks;
}

template <class T, class Entry>
class RowSorter {
 public:
  RowSorter(int64_t length, int64_t wanted, bool largest)
      : keys_(length),
        entries_(length),
        wanted_(wanted),
        flip_(largest ? ~Key{0} : 0),
        index_bits_(std::bit_width(static_cast<std::uint64_t>(length - 1))) {}

  void operator()(const T* row, T* values, int64_t* indices) {
    const int64_t length = std::ssize(keys_);
    const Key flip = flip_;
    Key* keys = keys_.data();
    for (int64_t i = 0; i < length; ++i) keys[i] = sort_key(row[i]) ^ flip;
    const int64_t groups = wanted_ <= kFew / 5 ? kFew / 2 : kFew;
    if (wanted_ <= groups / 2 && length >= 2 * groups) {
      order<false>(candidates(groups));
    } else {
      order<true>(entries_);
    }
    const Entry mask = index_mask();
    for (int64_t i = 0; const Entry entry : std::span(entries_).first(wanted_)) {
      indices[i] = entry & mask;
      values[i++] = row[entry & mask];
    }
  }

 private:
  using Key = SortKey<T>;

  Entry index_mask() const { return (Entry{1} << index_bits_) - 1; }

  // The entries end in indices, unless they stand for the whole row. Keys are counted from the least, and lose their
  // last bits if they still do not fit. Those that this makes equal are then ordered among themselves.
  template <bool kWholeRow>
  void order(std::span<Entry> entries) {
    const Key* keys = keys_.data();
    const int index_bits = index_bits_;
    const Entry mask = index_mask();
    const auto count = static_cast<Entry>(entries.size());
    const auto index_at = [=](Entry i) { return kWholeRow ? i : entries[i] & mask; };
    Key least = ~Key{0};
    Key most = 0;
    for (Entry i = 0; i < count; ++i) {
      least = std::min(least, Key{keys[index_at(i)]});
      most = std::max(most, Key{keys[index_at(i)]});
    }
    const int lost = std::max<int>(0, std::bit_width(most - least) + index_bits - std::numeric_limits<Entry>::digits);
    for (Entry i = 0; i < count; ++i)
      entries[i] = (static_cast<Entry>((keys[index_at(i)] - least) >> lost) << index_bits) | index_at(i);
    sort(entries);
    const auto are_tied = [=](Entry a, Entry b) { return (a ^ b) <= mask; };
    for (auto first = entries.begin(); lost > 0 && first != entries.end();) {
      first = std::adjacent_find(first, entries.end(), are_tied);
      const auto end = std::find_if_not(first, entries.end(), [&](Entry entry) { return are_tied(*first, entry); });
      if (first != end) order<false>({std::exchange(first, end), end});
    }
  }

  void sort(std::span<Entry> entries) {
    if (entries.size() * sizeof(Entry) > 2 * kFew)
      return (sorter_ ? *sorter_ : sorter_.emplace())(entries.data(), entries.size(), hwy::SortAscending());
    const std::array<Entry, kFew> ranks = ranks_of<Entry>(entries);
    std::array<Entry, kFew> sorted;
    for (std::size_t i = 0; i < entries.size(); ++i) sorted[ranks[i]] = entries[i];
    std::copy_n(sorted.begin(), entries.size(), entries.begin());
  }

  // The k-th least of the groups' least keys bounds the k least keys of all, and few others are within it.
  Key bound_of(int64_t groups) const {
    std::array<Key, kFew> least;
    for (int64_t group = 0; group < groups; group += Pack<Key>::kLanes) {
      Pack<Key> own = ~Key{0};
      for (int64_t first = 0; first + groups <= std::ssize(keys_); first += groups)
        own = fast_min(own, Pack<Key>::load(&keys_[first + group]));
      own.store(&least[group]);
    }
    const std::array<Key, kFew> ranks = ranks_of<Key>({least.data(), least.data() + groups});
    Key bound = 0;
    for (int64_t i = 0; i < groups; ++i)
      bound = std::max<Key>(bound, least[i] * (ranks[i] < static_cast<Key>(wanted_)));
    return bound;
  }

  std::span<Entry> candidates(int64_t groups) {
    const Key bound = bound_of(groups);
    const int64_t length = std::ssize(keys_);
    int64_t count = 0;
    for (int64_t first = 0; first < length; first += 64) {
      // Once there are enough, a later key that only equals the bound has no chance.
      if (count >= wanted_ && bound == 0) break;
      const Pack<Key> limit = bound - (count >= wanted_ ? 1 : 0);
      std::uint64_t within = 0;
      for_each_pack<Key>(std::min<int64_t>(64, length - first), [&](int64_t i, auto step) SHUNT_VECTOR {
        std::array<std::uint8_t, 8> bits{};
        hn::StoreMaskBits(Tag<Key>(), (step.load(&keys_[first + i]) <= limit && Pack<Key>::first(step.count)).raw,
                          bits.data());
        within |= std::uint64_t(bits[0] | (Pack<Key>::kLanes > 8 ? bits[1] << 8 : 0)) << i;
      });
      for (; within != 0; within &= within - 1) entries_[count++] = first + std::countr_zero(within);
    }
    return std::span(entries_).first(count);
  }

  pool::Vector<Key> keys_;
  pool::Vector<Entry> entries_;
  std::optional<hwy::Sorter> sorter_;
  int64_t wanted_;
  Key flip_;
  int index_bits_;
};

template <class T, class Entry>
void select_rows_as(const Tensor& self, int64_t dim, bool largest, const Tensor& values, const Tensor& indices) {
  const Rows rows = Rows::reading(self, dim, scalar_type_of<T>);
  const Rows chosen = Rows::writing(values, dim, scalar_type_of<T>);
  const Rows places = Rows::writing(indices, dim, kLong);
  parallel_for(rows.count(), rows.length() + (16 * chosen.length()), [&](int64_t begin, int64_t end) {
    RowSorter<T, Entry> sort(rows.length(), chosen.length(), largest);
    for (int64_t i = begin; i < end; ++i) sort(rows.row<T>(i), chosen.row<T>(i), places.row<int64_t>(i));
  });
  chosen.finish();
  places.finish();
}

void select_rows(const Tensor& self, int64_t dim, bool largest, const Tensor& values, const Tensor& indices) {
  // The indices of a longer row would leave too little of a narrow entry to its keys.
  const bool is_short = self.dim() == 0 || self.size(dim) <= 2048;
  visit_lanes(self.dtype(), [&]<class T>() {
    (is_short ? select_rows_as<T, std::int32_t> : select_rows_as<T, int64_t>)(self, dim, largest, values, indices);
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
