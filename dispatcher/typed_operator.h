// Typed calls: gather the arguments' keys, look up the kernel, call it.
#pragma once

#include <atomic>
#include <optional>
#include <type_traits>

#include <shunt/dispatcher/boxing.h>
#include <shunt/dispatcher/operator.h>
#include <shunt/dispatcher/signature.h>

namespace shunt {

// The keys that one argument brings to a call.
template <class T>
KeySet argument_keys(const T& argument) {
  KeySet keys;
  if constexpr (TensorHandle<T> || std::is_same_v<T, Device>) {
    keys = argument.keys();
  } else if constexpr (std::is_same_v<T, std::optional<Tensor>> || std::is_same_v<T, std::optional<Device>>) {
    if (argument) keys = argument->keys() - Layer::Undefined;
  } else if constexpr (std::is_same_v<T, TensorList> || std::is_same_v<T, OptionalTensorList>) {
    for (const auto& item : argument) keys |= argument_keys(item);
  }
  return keys;
}

template <class... Parameters>
KeySet call_keys(const Parameters&... parameters) {
  return (KeySet() | ... | argument_keys(parameters));
}

// Continues a call with the next layer. `Function` must be the operator's own C++ type.
template <class Function, class... Parameters>
[[gnu::always_inline]] inline decltype(auto) redispatch_unchecked(Call call, Parameters&... parameters) {
  return Bridge<Function>::run(call.op().route(call_keys(parameters...), call.beneath()), parameters...);
}

const Operator& find_typed(const char* name, Signature signature, Location where);

template <class Function>
class TypedOperator;

// A handle that finds its operator, and checks the signature, when first used. It can therefore be a static:
//   constinit TypedOperator<Tensor(const Tensor&, double)> scale{"mine::scale"};
template <class Result, class... Parameters>
class TypedOperator<Result(Parameters...)> {
  using Function = Result(Passed<Parameters>...);

 public:
  // The name must outlive the handle.
  constexpr explicit TypedOperator(const char* name, Location where = Location::current())
      : name_(name), where_(where) {}

  const Operator& op() const {
    const Operator* found = op_.load(std::memory_order_acquire);
    if (found == nullptr) [[unlikely]] {
      found = &find_typed(name_, kSignature<Result, Parameters...>, where_);
      op_.store(found, std::memory_order_release);
    }
    return *found;
  }

  [[gnu::always_inline]] Result operator()(Passed<Parameters>... parameters) const {
    const Operator& called = op();
    try {
      return Bridge<Function>::run(called.route(call_keys(parameters...)), parameters...);
    } catch (Error& error) {
      error.blame(called.name());
      throw;
    }
  }

  // Runs this operator on the layers beneath the kernel that `from` reached.
  [[gnu::always_inline]] Result redispatch(Call from, Passed<Parameters>... parameters) const {
    return Bridge<Function>::run(op().route(call_keys(parameters...), from.beneath()), parameters...);
  }

 private:
  mutable std::atomic<const Operator*> op_{nullptr};
  const char* name_;
  Location where_;
};

}  // namespace shunt
