// The one C++ type of each schema type, and so the schema types of a C++ function.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/bool.hpp>
#include <boost/hana/index_if.hpp>
#include <boost/hana/optional.hpp>

#include <shunt/dispatcher/value.h>

namespace shunt {

using TensorList = ArrayRef<Tensor>;
using OptionalTensorList = ArrayRef<std::optional<Tensor>>;

struct Signature {
  std::span<const Type> arguments;
  std::span<const Type> results;
};

std::string to_string(Signature signature);

// Throws unless C++ code with this signature, which `what` describes, can serve or call the schema.
void check_signature(const Schema& schema, Signature signature, std::string_view what);

namespace detail {

template <class Passed>
struct TypeEntry {
  using Parameter = Passed;
  Type type;
};

// clang-format off
inline constexpr auto kTypeTable = boost::hana::make_basic_tuple(
    TypeEntry<const Tensor&>{{.base = BaseType::Tensor}},
    TypeEntry<const std::optional<Tensor>&>{{.base = BaseType::Tensor, .optional = true}},
    TypeEntry<TensorList>{{.base = BaseType::Tensor, .list = true}},
    TypeEntry<OptionalTensorList>{{.base = BaseType::Tensor, .list = true, .optional_items = true}},
    TypeEntry<int64_t>{{.base = BaseType::Int}},
    TypeEntry<std::optional<int64_t>>{{.base = BaseType::Int, .optional = true}},
    TypeEntry<IntArrayRef>{{.base = BaseType::Int, .list = true}},
    TypeEntry<OptionalIntArrayRef>{{.base = BaseType::Int, .list = true, .optional = true}},
    TypeEntry<double>{{.base = BaseType::Float}},
    TypeEntry<std::optional<double>>{{.base = BaseType::Float, .optional = true}},
    TypeEntry<ArrayRef<double>>{{.base = BaseType::Float, .list = true}},
    TypeEntry<OptionalArrayRef<double>>{{.base = BaseType::Float, .list = true, .optional = true}},
    TypeEntry<bool>{{.base = BaseType::Bool}},
    TypeEntry<std::optional<bool>>{{.base = BaseType::Bool, .optional = true}},
    TypeEntry<ArrayRef<bool>>{{.base = BaseType::Bool, .list = true}},
    TypeEntry<OptionalArrayRef<bool>>{{.base = BaseType::Bool, .list = true, .optional = true}},
    TypeEntry<const Scalar&>{{.base = BaseType::Scalar}},
    TypeEntry<const std::optional<Scalar>&>{{.base = BaseType::Scalar, .optional = true}},
    TypeEntry<std::string_view>{{.base = BaseType::String}},
    TypeEntry<std::optional<std::string_view>>{{.base = BaseType::String, .optional = true}},
    TypeEntry<ScalarType>{{.base = BaseType::ScalarType}},
    TypeEntry<std::optional<ScalarType>>{{.base = BaseType::ScalarType, .optional = true}},
    TypeEntry<Layout>{{.base = BaseType::Layout}},
    TypeEntry<std::optional<Layout>>{{.base = BaseType::Layout, .optional = true}},
    TypeEntry<MemoryFormat>{{.base = BaseType::MemoryFormat}},
    TypeEntry<std::optional<MemoryFormat>>{{.base = BaseType::MemoryFormat, .optional = true}},
    TypeEntry<Device>{{.base = BaseType::Device}},
    TypeEntry<std::optional<Device>>{{.base = BaseType::Device, .optional = true}});
// clang-format on

template <class Plain>
struct PassesAs {
  template <class Entry>
  constexpr auto operator()(const Entry& /*entry*/) const {
    return boost::hana::bool_c<std::is_same_v<Plain, std::remove_cvref_t<typename Entry::Parameter>>>;
  }
};

// A function may take a type by value or by const reference; only `Tensor&` says something else.
template <class T>
constexpr auto type_entry() {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (std::is_same_v<T, Tensor&>) {
    return TypeEntry<Tensor&>{{.written = true}};
  } else if constexpr (std::is_same_v<Plain, std::vector<Tensor>>) {
    return type_entry<TensorList>();
  } else {
    constexpr auto index = boost::hana::index_if(kTypeTable, PassesAs<Plain>{});
    static_assert(!std::is_same_v<decltype(index), const boost::hana::optional<>>,
                  "no schema type has this C++ type: use int64_t for int, double for float, std::string_view for str");
    return boost::hana::at(kTypeTable, *index);
  }
}

template <class Result>
inline constexpr std::array kResultTypes{type_entry<Result>().type};
template <>
inline constexpr std::array<Type, 0> kResultTypes<void>{};
template <class... Result>
inline constexpr std::array kResultTypes<std::tuple<Result...>>{type_entry<Result>().type...};

template <class... Parameters>
inline constexpr std::array<Type, sizeof...(Parameters)> kArgumentTypes{type_entry<Parameters>().type...};

}  // namespace detail

// How a parameter travels between a call and a kernel.
template <class T>
using Passed = typename decltype(detail::type_entry<T>())::Parameter;

template <class Result, class... Parameters>
inline constexpr Signature kSignature{detail::kArgumentTypes<Parameters...>, detail::kResultTypes<Result>};

}  // namespace shunt
