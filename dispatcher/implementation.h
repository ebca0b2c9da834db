// Turns a function or a lambda into a kernel, and reads its schema types off its C++ type.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <shunt/dispatcher/boxing.h>
#include <shunt/dispatcher/operator.h>
#include <shunt/dispatcher/signature.h>

namespace shunt {

namespace detail {

// The plain function type of something callable, without a leading `Call`.
template <class Callable>
struct FunctionOf : FunctionOf<decltype(&Callable::operator())> {};
template <class Class, class Result, class... Parameters, bool kNoexcept>
struct FunctionOf<Result (Class::*)(Parameters...) const noexcept(kNoexcept)> : FunctionOf<Result (*)(Parameters...)> {
};
template <class Result, class... Parameters>
struct FunctionOf<Result (*)(Parameters...) noexcept> : FunctionOf<Result (*)(Parameters...)> {};
template <class Result, class... Parameters>
struct FunctionOf<Result (*)(Parameters...)> : std::type_identity<Result(Parameters...)> {};
template <class Result, class... Parameters>
struct FunctionOf<Result (*)(Call, Parameters...)> : std::type_identity<Result(Parameters...)> {};

template <class Callable, class Result, class... Parameters>
Result invoke_kernel(Call call, Parameters... parameters) {
  if constexpr (std::invocable<const Callable&, Call, Parameters...>) {
    return call.state<Callable>()(call, parameters...);
  } else {
    return call.state<Callable>()(parameters...);
  }
}

}  // namespace detail

struct Fallthrough {};
// In the place of a kernel: calls skip this layer, at no cost.
inline constexpr Fallthrough kFallthrough;

// A kernel that is yet to be registered.
struct Implementation {
  Implementation(Fallthrough /*tag*/) {}

  // One of:
  //   Result(Parameters...)             typed
  //   Result(Call, Parameters...)       typed, and able to redispatch
  //   void(Call, Arguments, Results)    boxed, for any signature
  // Threads share it, so it is called as const.
  template <class Callable>
    requires(!std::same_as<Callable, Implementation>)
  Implementation(Callable callable) {
    kernel.state = std::make_shared<const Callable>(std::move(callable));
    if constexpr (std::invocable<const Callable&, Call, Arguments, Results>) {
      kernel.boxed = &detail::invoke_kernel<Callable, void, Arguments, Results>;
    } else {
      [&]<class Result, class... Parameters>(Result (*)(Parameters...)) {
        set_typed(&detail::invoke_kernel<Callable, Result, Passed<Parameters>...>);
      }(static_cast<typename detail::FunctionOf<Callable>::type*>(nullptr));
    }
  }

  // A function that finds `state` through its Call. Many kernels can share one such function.
  template <class Result, class... Parameters>
  Implementation(Result (*function)(Call, Parameters...), std::shared_ptr<const void> state) {
    kernel.state = std::move(state);
    if constexpr (std::same_as<decltype(function), BoxedFunction>) {
      kernel.boxed = function;
    } else {
      set_typed(function);
    }
  }

  Kernel kernel;
  std::optional<Signature> signature;  // Only a typed kernel has one.

 private:
  template <class Result, class... Parameters>
  void set_typed(Result (*function)(Call, Parameters...)) {
    static_assert((std::same_as<Parameters, Passed<Parameters>> && ...));
    static_assert(!std::is_reference_v<Result> || std::same_as<Result, Tensor&>,
                  "a kernel returns by value, or Tensor&");
    kernel.typed = reinterpret_cast<ErasedFunction>(function);
    kernel.boxed = &Bridge<Result(Parameters...)>::boxed_to_typed;
    signature = kSignature<Result, Parameters...>;
  }
};

inline Implementation for_dense_only(Implementation implementation) {
  implementation.kernel.dense_only = true;
  return implementation;
}

}  // namespace shunt
