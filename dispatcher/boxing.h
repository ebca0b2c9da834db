// The two bridges, made once for each signature: from a typed call to a boxed kernel, and the other way.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <shunt/dispatcher/operator.h>
#include <shunt/dispatcher/signature.h>

namespace shunt {

template <class T>
inline constexpr bool kIsTuple = false;
template <class... T>
inline constexpr bool kIsTuple<std::tuple<T...>> = true;

// A boxed argument as a kernel's parameter. Tensors are handles, so even a written one is the value's own.
template <class Parameter>
decltype(auto) unbox(const Value& value) {
  using Plain = std::remove_cvref_t<Parameter>;
  if constexpr (std::is_same_v<Parameter, Plain&>) {
    return const_cast<Plain&>(value.unchecked<Plain>());
  } else {
    return value.unchecked<Plain>();
  }
}

template <class Result>
void box_results(Result&& result, Results results) {
  if constexpr (kIsTuple<std::remove_cvref_t<Result>>) {
    std::size_t next = 0;
    std::apply([&]<class... Each>(Each&&... each) { ((results[next++] = Value(std::forward<Each>(each))), ...); },
               std::forward<Result>(result));
  } else {
    results[0] = Value(std::forward<Result>(result));
  }
}

// Calls a function with boxed arguments.
template <class... Parameters, class Function>
decltype(auto) apply_unboxed(const Function& function, Arguments arguments) {
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) -> decltype(auto) {
    return function(unbox<Parameters>(arguments[kIndex])...);
  }(std::index_sequence_for<Parameters...>{});
}

template <class Function>
struct Bridge;

template <class Result, class... Parameters>
struct Bridge<Result(Parameters...)> {
  using Typed = Result (*)(Call, Parameters...);

  // Runs a kernel of either kind.
  static Result run(Call call, Parameters... parameters) {
    const ErasedFunction typed = call.kernel().typed;
    return (typed != nullptr ? reinterpret_cast<Typed>(typed) : &typed_to_boxed)(call, parameters...);
  }

  static void boxed_to_typed(Call call, Arguments arguments, Results results) {
    const auto run_typed = [&](Parameters... parameters) -> Result {
      return reinterpret_cast<Typed>(call.kernel().typed)(call, parameters...);
    };
    if constexpr (std::is_void_v<Result>) {
      apply_unboxed<Parameters...>(run_typed, arguments);
    } else {
      box_results(apply_unboxed<Parameters...>(run_typed, arguments), results);
    }
  }

  static Result typed_to_boxed(Call call, Parameters... parameters) {
    const std::array<Value, sizeof...(Parameters)> arguments{Value::borrow(parameters)...};
    std::array<Value, detail::kResultTypes<Result>.size()> results;
    call.run(arguments, results);
    if constexpr (kIsTuple<Result>) {
      return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
        return Result(unbox_result<std::tuple_element_t<kIndex, Result>>(call, kIndex, results, parameters...)...);
      }(std::make_index_sequence<std::tuple_size_v<Result>>{});
    } else if constexpr (!std::is_void_v<Result>) {
      return unbox_result<Result>(call, 0, results, parameters...);
    }
  }

 private:
  template <class T>
  static T unbox_result(Call call, std::size_t index, Results results, Parameters&... parameters) {
    if constexpr (std::is_reference_v<T>) {
      // A written result is one of the caller's own arguments.
      const std::array<const void*, sizeof...(Parameters)> addresses{&parameters...};
      const void* argument = addresses[call.op().schema().aliased_argument(index).value_or(0)];
      return *static_cast<Tensor*>(const_cast<void*>(argument));
    } else if constexpr (TensorHandle<T>) {
      static_cast<void>(results[index].to<T>());
      return results[index].take<T>();
    } else if constexpr (requires(T list) { list.data(); }) {
      return results[index].to<ArrayRef<typename T::value_type>>().vec();
    } else {
      return results[index].to<T>();
    }
  }
};

}  // namespace shunt
