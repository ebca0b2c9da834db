// Walking a value that holds tensors: lists, optionals, tuples and plain structs, nested in any way.
#pragma once

#include <optional>
#include <ranges>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include <boost/pfr/core.hpp>

#include <shunt/ops/core/tensor.h>

namespace shunt {

template <class T>
concept OptionalLike = requires(T& value) { value.has_value(), *value; };
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept PlainStruct = std::is_aggregate_v<T> && std::is_class_v<T>;
template <class T>
concept Compound = (OptionalLike<T> || std::ranges::sized_range<T> || TupleLike<T> || PlainStruct<T>) &&
                   !std::is_convertible_v<T&, std::string_view>;

// Calls `visit` with each tensor and each other thing that cannot be taken apart, and with each list's length and
// each optional's presence before their contents.
template <class T, class Visit>
void for_each_leaf(T& value, const Visit& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (!Compound<Plain>) {
    visit(value);
  } else if constexpr (OptionalLike<Plain>) {
    const bool present = value.has_value();
    visit(present);
    if (value.has_value()) for_each_leaf(*value, visit);
  } else if constexpr (std::ranges::sized_range<T>) {
    const std::size_t length = std::ranges::size(value);
    visit(length);
    for (auto&& item : value) for_each_leaf(item, visit);
  } else if constexpr (TupleLike<Plain>) {
    std::apply([&](auto&... items) { (for_each_leaf(items, visit), ...); }, value);
  } else {
    boost::pfr::for_each_field(value, [&](auto& field) { for_each_leaf(field, visit); });
  }
}

template <class T, class Visit>
void for_each_tensor_in(T& value, const Visit& visit) {
  for_each_leaf(value, [&]<class Leaf>(Leaf& leaf) {
    if constexpr (std::is_same_v<std::remove_const_t<Leaf>, Tensor>) visit(leaf);
  });
}

// Leaves undefined ones in their places.
template <class T>
std::vector<Tensor> take_tensors(T&& value) {
  std::vector<Tensor> taken;
  for_each_tensor_in(value, [&](Tensor& tensor) { taken.push_back(std::move(tensor)); });
  return taken;
}

// The reverse.
template <class T>
void put_tensors(T& value, TensorList tensors) {
  auto next = tensors.begin();
  for_each_tensor_in(value, [&](Tensor& tensor) { tensor = *next++; });
}

}  // namespace shunt
