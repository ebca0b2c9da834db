// Reverse-mode differentiation of recorded tensors. It runs on the calling thread, in that thread's modes.
#pragma once

#include <optional>
#include <vector>

#include <shunt/ops/core/tensor.h>

namespace shunt::autograd {

// Adds to `grad()` of every leaf behind the outputs. `grad_outputs` may be left out for outputs of one element.
// What the graph saved is freed unless it is retained; with `create_graph` the gradients can be differentiated.
void backward(TensorList outputs, TensorList grad_outputs = {}, std::optional<bool> retain_graph = std::nullopt,
              bool create_graph = false);

// Returns the gradients of `inputs`, which need not be leaves, and changes no `grad()`.
// With `allow_unused`, an input that the outputs do not depend on gets an undefined tensor and not an error.
std::vector<Tensor> grad(TensorList outputs, TensorList inputs, TensorList grad_outputs = {},
                         std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
                         bool allow_unused = false);

}  // namespace shunt::autograd
