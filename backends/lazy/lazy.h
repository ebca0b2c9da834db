// The Lazy backend. It is functional: its values have no strides, no views and no mutation. It records operators,
// and runs them as a graph on the CPU when a value is read.
#pragma once

#include <string>

#include <shunt/ops/core/tensor.h>

namespace shunt {

class Registration;

// The first backend to register.
inline constexpr Device kLazy{static_cast<Backend>(2)};

namespace lazy {

// The graph that reading this tensor would run, as text.
std::string pending_graph(const Tensor& tensor);

Registration register_lazy();

}  // namespace lazy
}  // namespace shunt
