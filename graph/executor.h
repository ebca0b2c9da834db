// Running a graph.
#pragma once

#include <vector>

#include <shunt/graph/graph.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// Calls go straight to the backend, whatever modes the thread is in. A tensor is freed after its last use.
std::vector<Tensor> execute(const Graph& graph, TensorList inputs);

}  // namespace shunt
