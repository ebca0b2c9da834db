#include <shunt/graph/graph.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt {

Graph::Id Graph::add_input(const TensorSpec& spec) {
  tensors.push_back(spec);
  return inputs.emplace_back(static_cast<Id>(tensors.size() - 1));
}

const Graph::Node& Graph::add_call(const Operator& op, Arguments arguments, std::vector<Id> operands,
                                   const std::vector<TensorSpec>& results) {
  if (op.schema().mutates()) fail("a graph is pure, but {} writes to an argument", op.name());
  Node node{&op, {arguments.begin(), arguments.end()}, std::move(operands)};
  const Tensor place = make_tensor(kCPU, Ref<Storage>(), TensorSpec());
  for (Value& argument : node.arguments) argument.replace_tensors([&](const TensorBase& /*tensor*/) { return place; });
  for (const TensorSpec& spec : results) {
    node.results.push_back(static_cast<Id>(tensors.size()));
    tensors.push_back(spec);
  }
  return nodes.emplace_back(std::move(node));
}

std::string to_string(const Graph& graph) {
  const auto name = [](Graph::Id id) { return format("%{}", id); };
  const auto declaration = [&](Graph::Id id) {
    return format("%{}: {}{}", id, short_name(graph.tensors[id].dtype), graph.tensors[id].geometry.sizes);
  };
  std::string text;
  for (const Graph::Id input : graph.inputs) text += declaration(input) + " = input\n";
  for (const Graph::Node& node : graph.nodes) {
    auto next = node.inputs.begin();
    const auto argument_text = [&](const Value& argument) {
      if (argument.is_tensor()) return name(*next++);
      if (argument.kind() == Value::Kind::TensorList)
        return "[" + join(argument.to<TensorList>(), ", ", [&](const Tensor&) { return name(*next++); }) + "]";
      if (argument.kind() != Value::Kind::OptionalTensorList) return to_string(argument);
      return "[" +
             join(argument.to<OptionalTensorList>(), ", ",
                  [&](const auto& item) { return given(item) ? name(*next++) : "None"; }) +
             "]";
    };
    text += format("{} = {}({})\n", join(node.results, ", ", declaration), node.op->name(),
                   join(node.arguments, ", ", argument_text));
  }
  return text + format("return {}\n", join(graph.outputs, ", ", name));
}

}  // namespace shunt
