#include <array>
#include <charconv>
#include <cmath>

#include <shunt/graph/json_writer.h>
#include <shunt/graph/print.h>
#include <shunt/graph/program.h>
#include <shunt/ops/autograd/grad_mode.h>

namespace shunt {
namespace {

using Json = nlohmann::json;

template <class T>
Json list_json(const Value& value) {
  Json items = Json::array();
  for (const T item : value.to<ArrayRef<T>>()) items.push_back(number_json(item));
  return items;
}

std::string name(Graph::Id id) { return format("t{}", id); }

Json step_json(const Graph::Node& node) {
  if (node.has_nested()) unsupported("a program cannot hold {} on nested tensors that a graph has", node.op->name());
  Json step{{"op", node.op->name()}, {"args", Json::object()}, {"out", Json::array()}};
  auto next = node.inputs.begin();
  for (std::size_t i = 0; i < node.arguments.size(); ++i) {
    const Parameter& parameter = node.op->schema().arguments[i];
    if (!is_spelled(parameter)) continue;
    step["args"][parameter.name] =
        node.seed == i ? Json(0) : argument_json(node.arguments[i], [&] { return "%" + name(*next++); });
  }
  for (const Graph::Id id : node.results) step["out"].push_back(name(id));
  return step;
}

}  // namespace

Json number_json(const Scalar& number, ScalarType dtype) {
  if (number.is_bool() && dtype != kBool) return number.to<bool>();
  if (!number.is_floating()) return number.to<int64_t>();
  auto real = number.to<double>();
  if (!std::isfinite(real)) return std::isnan(real) ? "nan" : to_string(real);
  if (dtype != kDouble) {
    std::array<char, 32> text{};
    std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), static_cast<float>(real)).ptr, real);
  }
  return real;
}

Json tensor_json(const Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  const NoGradGuard no_grad;
  if (tensor.is_nested()) {
    Json components = Json::array();
    for (const Tensor& component : (tensor.is_meta() ? tensor : tensor.cpu()).unbind())
      components.push_back(tensor_json(component));
    return {{"nested", components}};
  }
  Json described{{"dtype", to_string(tensor.dtype())}, {"size", tensor.sizes().vec()}};
  if (tensor.is_meta()) return described;
  const Tensor host = tensor.cpu().contiguous();
  const auto* element = static_cast<const std::byte*>(host.data_ptr());
  Json& data = described["data"] = Json::array();
  for (int64_t i = 0; i < host.numel(); ++i, element += host.element_size())
    data.push_back(number_json(Scalar::load(element, host.dtype()), host.dtype()));
  return described;
}

Json argument_json(const Value& value, const std::function<std::string()>& next_name) {
  Json items = Json::array();
  switch (value.kind()) {
    case Value::Kind::None: return nullptr;
    case Value::Kind::Tensor: return next_name();
    case Value::Kind::Int:
    case Value::Kind::Float:
    case Value::Kind::Bool: return number_json(value.to<Scalar>());
    case Value::Kind::String: return value.to<std::string_view>();
    case Value::Kind::IntList: return list_json<int64_t>(value);
    case Value::Kind::FloatList: return list_json<double>(value);
    case Value::Kind::BoolList: return list_json<bool>(value);
    case Value::Kind::TensorList:
      value.for_each_tensor([&](const TensorBase& /*place*/) { items.push_back(next_name()); });
      return items;
    case Value::Kind::OptionalTensorList:
      for (const auto& item : value.to<OptionalTensorList>()) items.push_back(given(item) ? Json(next_name()) : Json());
      return items;
    default: return to_string(value);
  }
}

bool is_spelled(const Parameter& parameter) {
  return parameter.type.base != BaseType::Device && parameter.type.base != BaseType::Layout;
}

std::string to_program(const Graph& graph, TensorList inputs) {
  if (inputs.size() != graph.inputs.size())
    fail("to_program: the graph takes {} tensors, but got {}", graph.inputs.size(), inputs.size());
  Json program{
      {"version", kProgramVersion}, {"inputs", Json::object()}, {"steps", Json::array()}, {"outputs", Json::array()}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Graph::Type& type = graph.tensors[graph.inputs[i]];
    if (inputs[i].sizes() != type.sizes || inputs[i].dtype() != type.dtype || inputs[i].is_meta())
      fail("to_program: input {} must be {}{} with data, but is {}", i, short_name(type.dtype), type.sizes,
           summary(inputs[i]));
    program["inputs"][name(graph.inputs[i])] = tensor_json(inputs[i]);
  }
  for (const auto& [id, value] : graph.constants) program["inputs"][name(id)] = tensor_json(value);
  for (const Graph::Node& node : graph.nodes) program["steps"].push_back(step_json(node));
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const std::string output = format("out{}", i);
    program["steps"].push_back(
        {{"op", "alias"}, {"args", {{"self", "%" + name(graph.outputs[i])}}}, {"out", {output}}});
    program["outputs"].push_back(output);
  }
  std::string text = program.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  if (text.size() > kLongestProgram) fail("to_program: a program may have up to {} MiB", kLongestProgram >> 20);
  return text;
}

}  // namespace shunt
