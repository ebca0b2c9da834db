#include <algorithm>

#include <shunt/graph/graph.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/empty.h>
#include <shunt/ops/records/fill.h>
#include <shunt/ops/records/view.h>

namespace shunt {
namespace {

using Id = Graph::Id;

Id add_tensor(Graph& graph, const Graph::Type& type) {
  graph.tensors.push_back(type);
  return static_cast<Id>(graph.tensors.size() - 1);
}

}  // namespace

void Graph::Node::place_draw(std::span<Value> bound, std::span<const RandomPosition> draws) const {
  if (!seed) return;
  const RandomPosition& position = draws[arguments[*seed + 1].to<int64_t>()];
  bound[*seed] = position.seed;
  bound[*seed + 1] = position.draw;
}

pool::Vector<Tensor> Graph::Node::unpack(std::span<const Value> returned) const {
  pool::Vector<Tensor> tensors;
  for (const Value& result : returned)
    result.for_each_tensor([&](const TensorBase& tensor) { tensors.push_back(as_tensor(tensor)); });
  if (tensors.size() != results.size())
    fail("{}: its kernel gave {} tensors, and its Meta kernel {}", op->name(), tensors.size(), results.size());
  for (std::size_t i = 0; i < components.size(); ++i) {
    if (!components[i]) continue;
    // A backend's own kernel may lay them out otherwise than the composite that described them.
    const int64_t size = components[i]->total(components[i]->dim());
    if (!components[i]->has_places_of(nested::components_of(tensors[i])) ||
        nested::buffer_of(tensors[i]).numel() != size)
      tensors[i] = nested::nest(empty(size, tensors[i].options()), components[i]).copy_(tensors[i]);
    tensors[i] = nested::buffer_of(tensors[i]);
  }
  return tensors;
}

bool Graph::Node::may_view() const {
  static const Operator& reshape_copy = Operator::find("_reshape_copy");
  const ViewFamily* family = view_family(*op);
  return op == &reshape_copy || (family != nullptr && op == family->copy);
}

bool Graph::Node::is_repeatable() const { return op->name().find("::") == std::string::npos; }

Id Graph::add_input(const Type& type) { return inputs.emplace_back(add_tensor(*this, type)); }

Id Graph::add_constant(const Tensor& value) {
  return constants.emplace_back(add_tensor(*this, Type(value)), value).first;
}

Graph::Node& Graph::add_call(const Operator& op, Arguments arguments, std::vector<Id> operands,
                             std::span<const Type> results) {
  if (op.schema().mutates()) fail("a graph is pure, but {} writes to an argument", op.name());
  Node node{&op, {arguments.begin(), arguments.end()}, std::move(operands)};
  const auto place = [](const Tensor& /*tensor*/) { return make_tensor(kCPU, Ref<Storage>(), TensorSpec()); };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    node.arguments[i].replace_tensors([&](const TensorBase& tensor) { return nested::with_dense(tensor, place); });
    if (arguments[i].kind() == Value::Kind::Int && arguments[i].to<int64_t>() == kSeedOfEachRun) node.seed = i;
  }
  for (const Type& type : results) node.results.push_back(add_tensor(*this, type));
  return nodes.emplace_back(std::move(node));
}

Graph Graph::part(std::span<const Id> given, std::span<const Id> wanted,
                  std::pair<std::size_t, std::size_t> effects) const {
  Graph part;
  part.draws = draws;
  std::vector<std::optional<Id>> renamed(tensors.size());
  for (const Id id : given) renamed[id] = part.add_input(tensors[id]);
  std::vector<bool> needed(tensors.size());
  for (const Id id : wanted) needed[id] = true;
  const auto is_lacking = [&](Id id) { return needed[id] && !renamed[id]; };
  std::vector<const Node*> kept;
  for (std::size_t i = nodes.size(); i-- > 0;) {
    const bool is_effect = nodes[i].results.empty() && i >= effects.first && i < effects.second;
    if (!is_effect && std::ranges::none_of(nodes[i].results, is_lacking)) continue;
    kept.push_back(&nodes[i]);
    for (const Id id : nodes[i].inputs) needed[id] = true;
  }
  for (const auto& [id, value] : constants) {
    if (is_lacking(id)) renamed[id] = part.add_constant(value);
  }
  const auto rename = [&](Id id) {
    if (!renamed[id]) unsupported("this part of a graph needs an input that it is not given");
    return *renamed[id];
  };
  for (std::size_t i = kept.size(); i-- > 0;) {
    Node& node = part.nodes.emplace_back(*kept[i]);
    std::ranges::transform(node.inputs, node.inputs.begin(), rename);
    for (Id& result : node.results) {
      const Id fresh = add_tensor(part, tensors[result]);
      renamed[result] = renamed[result].value_or(fresh);
      result = fresh;
    }
  }
  std::ranges::transform(wanted, std::back_inserter(part.outputs), rename);
  return part;
}

std::vector<RandomPosition> Graph::draw() const {
  std::vector<RandomPosition> positions(draws);
  std::ranges::generate(positions, next_random_position);
  return positions;
}

Backend Graph::backend() const {
  KeySet keys;
  for (const Type& type : tensors) keys |= type.device.backend();
  return keys.backend();
}

std::vector<Tensor> interpret(const Graph& graph, TensorList inputs) {
  if (inputs.size() != graph.inputs.size())
    fail("the graph takes {} tensors, but got {}", graph.inputs.size(), inputs.size());
  std::vector<std::size_t> uses(graph.tensors.size());
  for (const Id id : graph.outputs) ++uses[id];
  for (const Graph::Node& node : graph.nodes) {
    for (const Id id : node.inputs) ++uses[id];
  }
  std::vector<Tensor> tensors(graph.tensors.size());
  const auto use = [&](Id id) { return --uses[id] == 0 ? std::move(tensors[id]) : tensors[id]; };
  for (std::size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs[i]] = inputs[i];
  for (const auto& [id, value] : graph.constants) tensors[id] = value.clone();

  const std::vector<RandomPosition> draws = graph.draw();
  for (const Graph::Node& node : graph.nodes) {
    // A kernel without a shape rule may count on contiguous tensors.
    const bool any_strides = has_shape_rule(*node.op) || node.may_view();
    const auto operand = [&](Id id) { return any_strides ? use(id) : use(id).contiguous(); };
    const pool::Vector<Tensor> results = node.unpack((*node.op)(node.bind(operand, draws)));
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (uses[node.results[i]] > 0) tensors[node.results[i]] = results[i];
    }
  }
  std::vector<Tensor> outputs(graph.outputs.size());
  std::ranges::transform(graph.outputs, outputs.begin(), use);
  return outputs;
}

}  // namespace shunt
