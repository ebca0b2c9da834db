#include <shunt/graph/print.h>

namespace shunt {
namespace {

using Id = Graph::Id;

std::string name(Id id) { return format("%{}", id); }

std::string declaration(const Graph& graph, Id id) {
  const auto& [sizes, dtype, device] = graph.tensors[id];
  return format("%{}: {}{}{}", id, short_name(dtype), sizes, device.is_cpu() ? "" : format("@{}", device));
}

std::string declarations(const Graph& graph, const Graph::Node& node) {
  return join(node.results, ", ", [&](Id id) { return declaration(graph, id); });
}

std::string call_text(const Graph::Node& node) {
  auto next = node.inputs.begin();
  const auto next_name = [&](const TensorBase& place) { return (place.is_nested() ? "nested " : "") + name(*next++); };
  const auto argument_text = [&](const Value& argument) -> std::string {
    if (node.seed && &argument == &node.arguments[*node.seed]) return "fresh";
    if (argument.is_tensor()) return next_name(argument.to<Tensor>());
    if (argument.kind() == Value::Kind::TensorList) return "[" + join(argument.to<TensorList>(), ", ", next_name) + "]";
    if (argument.kind() != Value::Kind::OptionalTensorList) return to_string(argument);
    const auto item_text = [&](const std::optional<Tensor>& item) { return given(item) ? next_name(*item) : "None"; };
    return "[" + join(argument.to<OptionalTensorList>(), ", ", item_text) + "]";
  };
  return format("{}({})", node.op->name(), join(node.arguments, ", ", argument_text));
}

std::string output_text(const Graph& graph, std::size_t output) {
  for (const Graph::Update& update : graph.updates) {
    if (update.output == output) return format("%{} into %{}", graph.outputs[output], graph.inputs[update.input]);
  }
  return name(graph.outputs[output]);
}

// Graphviz reads backslashes and HTML's entities inside a label.
std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter == '\n' ? "\\n" : (letter == '&' ? "&amp;" : std::string(1, letter));
  }
  return result + '"';
}

}  // namespace

std::string to_string(const Graph& graph) {
  std::string text;
  for (const Id input : graph.inputs) text += declaration(graph, input) + " = input\n";
  for (const auto& [id, value] : graph.constants) text += declaration(graph, id) + " = constant\n";
  for (const Graph::Node& node : graph.nodes) text += format("{} = {}\n", declarations(graph, node), call_text(node));
  text += "return ";
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) text += (i > 0 ? ", " : "") + output_text(graph, i);
  return text + '\n';
}

std::string to_dot(const Graph& graph, std::string_view title) {
  std::string text =
      "digraph {\n  label=" + quoted(title) + ";\n  labelloc=t;\n  node [fontname=monospace, fontsize=10];\n";
  std::vector<std::size_t> box_of(graph.tensors.size());
  std::size_t boxes = 0;
  const auto add_box = [&](std::string_view shape, const std::string& label, std::span<const Id> inputs) {
    text += format("  n{} [shape={}, label={}];\n", boxes, shape, quoted(label));
    for (const Id id : inputs) text += format("  n{} -> n{};\n", box_of[id], boxes);
    return boxes++;
  };
  for (const Id id : graph.inputs) box_of[id] = add_box("ellipse", declaration(graph, id), {});
  for (const auto& [id, value] : graph.constants) box_of[id] = add_box("plain", declaration(graph, id), {});
  for (const Graph::Node& node : graph.nodes) {
    const std::size_t box = add_box("box", call_text(node) + '\n' + declarations(graph, node), node.inputs);
    for (const Id id : node.results) box_of[id] = box;
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i)
    add_box("ellipse", "return " + output_text(graph, i), {&graph.outputs[i], 1});
  return text + "}\n";
}

}  // namespace shunt
