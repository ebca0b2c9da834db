// The order of sort and topk on every backend, as unsigned integers.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace shunt {

template <class T>
using SortKey = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

// Rises with the element. Both zeros have one key, and every NaN the greatest.
template <class T>
constexpr SortKey<T> sort_key(T element) {
  using Key = SortKey<T>;
  constexpr Key kSign = Key{1} << ((8 * sizeof(T)) - 1);
  if constexpr (std::integral<T>) {
    return static_cast<Key>(element) ^ kSign;
  } else {
    const auto bits = std::bit_cast<Key>(element + T{0});
    const Key key = (bits & kSign) != 0 ? ~bits : bits | kSign;
    return (bits & ~kSign) > std::bit_cast<Key>(std::numeric_limits<T>::infinity()) ? ~Key{0} : key;
  }
}

}  // namespace shunt
