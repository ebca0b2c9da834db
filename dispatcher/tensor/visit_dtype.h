// From a dtype known at run time to code written for its C++ type.
#pragma once

#include <array>
#include <cstddef>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>

#include <shunt/dispatcher/tensor/scalar_type.h>

namespace shunt {

inline constexpr auto kElementTypes = []<class... Types>(TypeList<Types...>) {
  return boost::hana::make_basic_tuple(boost::hana::type_c<Types>...);
}(ElementTypes{});

// An array that dtypes index.
template <class Entry>
struct DtypeTable {
  constexpr const Entry& operator[](ScalarType type) const { return entries[static_cast<std::size_t>(type)]; }
  constexpr Entry& operator[](ScalarType type) { return entries[static_cast<std::size_t>(type)]; }

  std::array<Entry, kScalarTypes> entries;
};

// The table of what `[]<class T>() { ... }` gives for each element type.
template <class Make>
constexpr auto dtype_table(Make make) {
  return boost::hana::unpack(kElementTypes, [&](auto... types) {
    using Entry = decltype(make.template operator()<float>());
    return DtypeTable<Entry> { {make.template operator()<typename decltype(types)::type>()...} };
  });
}

// Calls `[&]<class T>() { ... }` with the element type of a dtype.
template <class Visitor>
decltype(auto) visit_dtype(ScalarType type, const Visitor& visitor) {
  static constexpr auto kCalls =
      dtype_table([]<class T>() { return +[](const Visitor& callee) { return callee.template operator()<T>(); }; });
  return kCalls[type](visitor);
}

}  // namespace shunt
