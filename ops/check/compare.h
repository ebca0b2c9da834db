// Comparing tensors on the host, for checks and tests.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <shunt/dispatcher/value.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// In row-major order.
std::vector<double> elements_of(const Tensor& tensor);

// How sizes, dtype or elements differ, if they do. Floats may differ by a few roundings of their dtype, and NaN equals
// NaN.
std::optional<std::string> difference(const Tensor& found, const Tensor& expected);
// The same for the results of two calls.
std::optional<std::string> difference(Arguments found, Arguments expected);

// The tensors among boxed values, with lists flattened.
std::vector<Tensor> tensors_of(Arguments values);

}  // namespace shunt
