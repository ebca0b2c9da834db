#include <algorithm>

#include <shunt/graph/executor.h>
#include <shunt/ops/records/fill.h>

namespace shunt {

std::vector<Tensor> execute(const Graph& graph, TensorList inputs) {
  if (inputs.size() != graph.inputs.size())
    fail("the graph takes {} tensors, but got {}", graph.inputs.size(), inputs.size());
  std::vector<std::size_t> uses(graph.tensors.size());
  for (const Graph::Id id : graph.outputs) ++uses[id];
  for (const Graph::Node& node : graph.nodes) {
    for (const Graph::Id id : node.inputs) ++uses[id];
  }
  std::vector<Tensor> tensors(graph.tensors.size());
  const auto use = [&](Graph::Id id) { return --uses[id] == 0 ? std::move(tensors[id]) : tensors[id]; };
  for (std::size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs[i]] = inputs[i];

  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  for (const Graph::Node& node : graph.nodes) {
    Values arguments;
    arguments.reserve(node.arguments.size());
    auto input = node.inputs.begin();
    // A graph's tensors have no strides, and a kernel without a shape rule may count on contiguous ones.
    const bool any_strides = has_shape_rule(*node.op) || node.op->traits().origin != nullptr;
    for (const Value& argument : node.arguments)
      arguments.push_back(argument.map_tensors(
          [&](const TensorBase& /*place*/) { return any_strides ? use(*input++) : use(*input++).contiguous(); }));
    std::size_t next = 0;
    for (const Value& result : (*node.op)(arguments)) {
      result.for_each_tensor([&](const TensorBase& tensor) {
        if (const Graph::Id id = node.results.at(next++); uses[id] > 0) tensors[id] = as_tensor(tensor);
      });
    }
  }
  std::vector<Tensor> outputs(graph.outputs.size());
  std::ranges::transform(graph.outputs, outputs.begin(), use);
  return outputs;
}

}  // namespace shunt
