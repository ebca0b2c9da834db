// Tracing a function once, and from then on running its graphs.
//
//   const auto loss = compile([&](const Tensor& x, const Tensor& y) { return mse_loss(x.mm(w), y); });
//   loss(x, y).backward();
#pragma once

#include <any>
#include <bit>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <shunt/graph/graph.h>
#include <shunt/ops/core/leaves.h>

namespace shunt {

// What a compiled function runs for certain arguments.
struct Capture {
  Graph forward;
  std::optional<Graph> backward;  // For all the results at once. None if they have no gradients.
  std::vector<Tensor> inputs;     // Of `forward`: the arguments, and what the function holds.
};

namespace capture {

// A call's arguments, as its tensors and a key that stands for all the rest.
struct FlatCall {
  template <class... Arguments>
  explicit FlatCall(const Arguments&... arguments) {
    tensors.reserve(sizeof...(Arguments));
    key.reserve(8);
    key.push_back(std::bit_cast<std::intptr_t>(&typeid(std::tuple<const Arguments*...>)));
    add_modes();
    [[maybe_unused]] const auto add_leaf = [this]<class Leaf>(Leaf& leaf) {
      static_assert(!std::is_same_v<Leaf, Tensor>,
                    "a compiled function's arguments must own their tensors, as a std::vector does and a std::span or "
                    "a std::tie does not");
      this->add(leaf);
    };
    (for_each_leaf(arguments, add_leaf), ...);
  }

  void add_modes();

  template <class T>
  void add(const T& leaf) {
    if constexpr (std::is_same_v<T, Tensor>) {
      tensors.push_back(leaf);
    } else if constexpr (std::is_floating_point_v<T>) {
      key.push_back(std::bit_cast<int64_t>(static_cast<double>(leaf)));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      key.push_back(static_cast<int64_t>(leaf));
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      const std::string_view text = leaf;
      key.push_back(std::ssize(text));
      key.insert(key.end(), text.begin(), text.end());
    } else if constexpr (std::is_same_v<T, Scalar>) {
      add(leaf.type());
      leaf.is_floating() ? add(leaf.template to<double>()) : add(leaf.template to<int64_t>());
    } else if constexpr (std::is_same_v<T, Device>) {
      add(leaf.backend());
      add(leaf.index());
    } else {
      static_assert(std::is_same_v<T, std::nullopt_t>,
                    "a compiled function takes tensors, numbers, enums, strings and devices, and lists, optionals, "
                    "tuples and plain structs of them");
    }
  }

  pool::Vector<Tensor> tensors;
  pool::Vector<int64_t> key;
};

// Calls the function with these tensors among its arguments. It gives the result's tensors, and leaves the rest.
using FlatFunction = std::function<std::vector<Tensor>(TensorList arguments, std::any& rest)>;

// The traces of one function.
class Traces {
 public:
  explicit Traces(std::size_t most);

  // Inside another trace, or under a FunctionalizeGuard, the function runs as it is.
  static bool is_bypassed() { return is_on(Layer::Functionalize); }
  // Gives the result's tensors and the rest of it.
  std::pair<std::vector<Tensor>, std::shared_ptr<const std::any>> run(const FlatCall& call,
                                                                      const FlatFunction& function) const;
  Capture describe(const FlatCall& call, const FlatFunction& function) const;
  int count() const;
  std::string last_miss() const;

 private:
  class State;

  std::shared_ptr<State> state_;
};

// An argument as the function gets it, which owns its tensors.
template <class T>
struct Owning : std::type_identity<T> {};
template <>
struct Owning<TensorList> : std::type_identity<std::vector<Tensor>> {};
template <class T>
using Owned = typename Owning<std::decay_t<const T>>::type;

template <class T>
Owned<T> own(const T& argument) {
  if constexpr (std::is_same_v<T, TensorList>) {
    return argument.vec();
  } else {
    return argument;
  }
}

}  // namespace capture

// Copies share their traces, and threads may call one at the same time.
template <class Function>
class Compiled {
 public:
  Compiled(Function function, std::size_t most_traces)
      : function_(std::make_shared<Function>(std::move(function))), traces_(most_traces) {}

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    if constexpr (std::is_void_v<std::invoke_result_t<Function&, const capture::Owned<Arguments>&...>>) {
      call(arguments...);
    } else {
      return call(arguments...);
    }
  }

  // Traces if need be, and runs nothing.
  template <class... Arguments>
  Capture capture(const Arguments&... arguments) const {
    const auto flat = flattened(arguments...);
    return traces_.describe(capture::FlatCall(arguments...), std::cref(flat));
  }

  // How often the function itself has been run for a trace, and why last.
  int traces() const { return traces_.count(); }
  std::string last_miss() const { return traces_.last_miss(); }

 private:
  // They are const, since assigning to one would not reach the caller's variable.
  template <class... Arguments>
  auto invoke(const std::tuple<Arguments...>& arguments) const {
    if constexpr (std::is_void_v<std::invoke_result_t<Function&, const Arguments&...>>) {
      std::apply(*function_, arguments);
      return std::tuple();
    } else {
      return std::apply(*function_, arguments);
    }
  }

  template <class... Arguments>
  auto flattened(const Arguments&... arguments) const {
    return [this, &arguments...](TensorList tensors, std::any& rest) {
      std::tuple<capture::Owned<Arguments>...> traced(capture::own(arguments)...);
      put_tensors(traced, tensors);
      auto result = invoke(traced);
      std::vector<Tensor> taken = take_tensors(result);
      rest = std::move(result);
      return taken;
    };
  }

  template <class... Arguments>
  auto call(const Arguments&... arguments) const {
    using Owned = std::tuple<capture::Owned<Arguments>...>;
    using Result = decltype(invoke(std::declval<Owned&>()));
    if (capture::Traces::is_bypassed()) {
      Owned owned(capture::own(arguments)...);
      return invoke(owned);
    }
    const auto flat = flattened(arguments...);
    const auto [tensors, rest] = traces_.run(capture::FlatCall(arguments...), std::cref(flat));
    auto result = std::any_cast<Result>(*rest);
    put_tensors(result, tensors);
    return result;
  }

  std::shared_ptr<Function> function_;
  capture::Traces traces_;
};

// It keeps the `most_traces` that were used last.
template <class Function>
Compiled<Function> compile(Function function, std::size_t most_traces = 16) {
  return {std::move(function), most_traces};
}

}  // namespace shunt
