// Lazy's values: each is one result of a call that may not have run yet.
#pragma once

#include <vector>

#include <shunt/graph/graph.h>
#include <shunt/ops/core/tensor.h>

namespace shunt::lazy {

// A value that is known. Nobody may write to `host` afterwards.
Tensor constant(const Tensor& host);

// Values for the results of a call, which runs later. Its tensors are all values.
std::vector<Tensor> record(const Operator& op, Values arguments, const std::vector<TensorSpec>& results);

// Runs what the value waits for, and gives it on the CPU. Nobody may write to that.
Tensor evaluate(const TensorBase& value);

Graph graph_of(const TensorBase& value);

}  // namespace shunt::lazy
