// Running an in-place or `out` form as the operator that it is a form of.
#pragma once

#include <shunt/dispatcher/registration.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// Serves a form on every backend that has no kernel for it, by computing aside and copying.
Registration register_through_origin(std::string_view form, Location where);

// What is to be written to `self`.
inline Tensor result_for_self(Call call, Arguments arguments) {
  const auto& self = arguments[0].unchecked<Tensor>();
  Values inputs(arguments.begin(), arguments.end());
  // Derivatives may save `self`, which is about to change.
  if (GradMode::is_enabled() && keys_of(arguments).has(Layer::Autograd)) {
    for (Value& input : inputs) {
      if (input.is_tensor() && input.unchecked<Tensor>().is_same(self)) input = self.clone();
    }
  }
  return (*call.op().traits().origin)(inputs)[0].to<Tensor>();
}

}  // namespace shunt
