#include <shunt/graph/capture/prepare.h>
#include <shunt/graph/capture/tracer.h>
#include <shunt/graph/passes.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/records/view.h>

namespace shunt::capture {

Graph lower_to_primitives(const Graph& graph) {
  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  Tracer tracer(Exactness::Strides);
  tracer.phase = Tracer::Phase::Lowering;
  const Tracer::Scope scope(tracer);
  Recorder& recorder = tracer.recorder;
  std::vector<Graph::Id> lowered(graph.tensors.size());
  for (const Graph::Id id : graph.inputs) lowered[id] = recorder.graph.add_input(graph.tensors[id]);
  for (const auto& [id, value] : graph.constants) lowered[id] = recorder.graph.add_constant(value);
  for (const Graph::Node& node : graph.nodes) {
    const bool stays = node.may_view() || view_family(*node.op) != nullptr;
    const Values arguments = node.bind([&](Graph::Id id) {
      const Tensor value = recorder.value(lowered[id]);
      return stays ? value : functionalization::hold(value, value.geometry());
    });
    Values results(node.op->schema().results.size());
    stays ? recorder.record(*node.op, arguments, results) : node.op->call_boxed(arguments, results);
    const pool::Vector<Tensor> tensors = node.unpack(results);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].defined())
        lowered[node.results[i]] = stays ? recorder.id_of(tensors[i]) : recorder.read(tensors[i]);
    }
  }
  std::vector<Graph::Id> outputs;
  for (const Graph::Id id : graph.outputs) outputs.push_back(lowered[id]);
  Graph result = recorder.graph.part(recorder.graph.inputs, outputs);
  result.updates = graph.updates;
  result.draws = graph.draws;
  return result;
}

Executable prepare(Graph& graph) {
  const GraphCompiler compiler = compiler_for(graph.backend());
  graph = simplify(std::move(graph));
  if (compiler.primitives_only) graph = simplify(lower_to_primitives(graph));
  return compiler.compile(graph);
}

}  // namespace shunt::capture
