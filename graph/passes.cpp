#include <algorithm>
#include <numeric>
#include <ranges>
#include <string>
#include <unordered_map>

#include <shunt/graph/passes.h>

namespace shunt {
namespace {

using Id = Graph::Id;

// A larger one would cost memory for as long as the graph lives, and save little over being computed.
constexpr int64_t kMostFolded = 1 << 14;

// The tensors whose memory an output may have.
std::vector<bool> exposed_by(const Graph& graph) {
  std::vector<bool> exposed(graph.tensors.size());
  for (const Id id : graph.outputs) exposed[id] = true;
  for (const Graph::Node& node : std::views::reverse(graph.nodes)) {
    if (node.may_view() && exposed[node.results[0]]) exposed[node.inputs[0]] = true;
  }
  return exposed;
}

std::string identity_of(const Graph::Node& node) {
  const auto with_kind = [](const Value& argument) {
    return format("{}:{}", static_cast<int>(argument.kind()), argument);
  };
  return format("{}({}; {})", node.op->name(), join(node.inputs), join(node.arguments, ",", with_kind));
}

class Folder {
 public:
  explicit Folder(Graph& graph) : graph_(graph), known_(graph.constants.begin(), graph.constants.end()) {}

  // Tells whether the node's results are constants now.
  bool fold(const Graph::Node& node) {
    const auto is_small = [&](Id id) {
      const Graph::Type& type = graph_.tensors[id];
      return type.contiguous().geometry.numel() <= kMostFolded && !type.device.keys().has(Layer::Functionalize);
    };
    if (node.seed || !std::ranges::all_of(node.inputs, [&](Id id) { return known_.contains(id); }) ||
        !std::ranges::all_of(node.results, is_small)) {
      return false;
    }
    const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
    const auto results = node.unpack((*node.op)(node.bind([&](Id id) { return known_.at(id); })));
    for (std::size_t i = 0; i < results.size(); ++i)
      known_.insert(graph_.constants.emplace_back(node.results[i], results[i]));
    return true;
  }

 private:
  Graph& graph_;
  std::unordered_map<Id, Tensor> known_;
};

}  // namespace

Graph simplify(Graph graph) {
  const auto without_dead = [](const Graph& whole) {
    Graph live = whole.part(whole.inputs, whole.outputs);
    live.updates = whole.updates;
    return live;
  };
  graph = without_dead(graph);
  const std::vector<bool> exposed = exposed_by(graph);
  std::vector<Id> same_as(graph.tensors.size());
  std::iota(same_as.begin(), same_as.end(), 0);
  std::unordered_map<std::string, std::vector<Id>> seen;
  Folder folder(graph);
  std::vector<Graph::Node> nodes;
  for (Graph::Node& node : graph.nodes) {
    for (Id& id : node.inputs) id = same_as[id];
    if (node.is_repeatable() && !node.has_nested() && !node.results.empty()) {
      const auto [earlier, is_new] = seen.try_emplace(identity_of(node), node.results);
      const bool hidden = std::ranges::none_of(node.results, [&](Id id) { return exposed[id]; });
      for (std::size_t i = 0; hidden && i < node.results.size(); ++i) same_as[node.results[i]] = earlier->second[i];
      if (hidden && (!is_new || folder.fold(node))) continue;
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
  return without_dead(graph);
}

}  // namespace shunt
