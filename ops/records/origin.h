// Running an in-place form as the operator that it is a form of.
#pragma once

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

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
