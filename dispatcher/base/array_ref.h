// A borrowed run of elements: a std::span that can also be written as `{2, 3}` or as one element.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

namespace shunt {

using std::int64_t;

template <class T>
class ArrayRef : public std::span<const T> {
  using Span = std::span<const T>;

 public:
  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T* first, std::size_t count) : Span(first, count) {}
  constexpr ArrayRef(const T& only) : Span(&only, 1) {}
  constexpr ArrayRef(std::initializer_list<T> elements) : Span(elements.begin(), elements.size()) {}
  template <std::convertible_to<Span> Range>
  constexpr ArrayRef(const Range& range) : Span(range) {}

  constexpr ArrayRef slice(std::size_t first, std::size_t count = std::dynamic_extent) const {
    return this->subspan(first, count);
  }
  std::vector<T> vec() const { return {this->begin(), this->end()}; }

  friend constexpr bool operator==(ArrayRef left, ArrayRef right) {
    if (left.size() != right.size()) return false;
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (left[i] != right[i]) return false;
    }
    return true;
  }
};

// A std::optional of an ArrayRef that takes all that the ArrayRef takes.
template <class T>
class OptionalArrayRef : public std::optional<ArrayRef<T>> {
  using Optional = std::optional<ArrayRef<T>>;

 public:
  constexpr OptionalArrayRef() = default;
  constexpr OptionalArrayRef(std::nullopt_t /*none*/) {}
  constexpr OptionalArrayRef(const T& only) : Optional(std::in_place, only) {}
  constexpr OptionalArrayRef(std::initializer_list<T> elements) : Optional(std::in_place, elements) {}
  template <std::convertible_to<std::span<const T>> Range>
  constexpr OptionalArrayRef(const Range& range) : Optional(std::in_place, range) {}
};

using IntArrayRef = ArrayRef<int64_t>;
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

}  // namespace shunt
