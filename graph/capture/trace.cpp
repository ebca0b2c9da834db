// Making a trace. Running one is in trace_run.cpp.
#include <algorithm>

#include <shunt/dispatcher/registry.h>
#include <shunt/graph/capture/escapes.h>
#include <shunt/graph/capture/prepare.h>
#include <shunt/graph/capture/trace.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/functionalize/contents.h>

namespace shunt::capture {

using functionalization::held_by;

Trace::Trace(const FlatCall& call, const FlatFunction& function, Exactness exactness)
    : key_(call.key), tracer_(std::make_shared<Tracer>(exactness)) {
  Recorder& recorder = tracer_->recorder;
  std::vector<Tensor> returned = trace_forward(call, function);
  check_reshapes();
  find_effects(returned);
  check_nothing_escaped(*tracer_, returned);
  recipe_ = Recipe(*tracer_, returned);
  std::vector<Graph::Id> outputs;
  for (const Tensor& root : recipe_.roots) outputs.push_back(recorder.id_of(held_by(*root.storage()).value));
  for (std::size_t i = 0; i < tracer_->feeds.size(); ++i) {
    const Tracer::Feed& feed = tracer_->feeds[i];
    const Graph::Id last = recorder.id_of(held_by(*feed.window.storage()).value);
    if (feed.window.storage()->version() == 0 || last == feed.id) continue;
    forward_.updates.push_back({outputs.size(), i});
    outputs.push_back(last);
  }
  check_layouts();

  const std::size_t nodes = recorder.graph.nodes.size();
  std::vector<Tensor> differentiated;
  for (const std::size_t input : new_histories_) differentiated.push_back(tracer_->twins[input].tensor);
  differentiated.insert(differentiated.end(), recipe_.differentiated.begin(), recipe_.differentiated.end());
  tracer_->phase = Tracer::Phase::Backward;
  if (!differentiated.empty()) {
    derivatives_ = std::make_shared<Derivatives>(tracer_, std::move(differentiated));
    outputs.insert(outputs.end(), derivatives_->saved.begin(), derivatives_->saved.end());
    check_layouts();
  }
  tracer_->close();
  // A tensor that only the trace holds was made by the function, as `tensor({1, 2})` is.
  for (std::size_t i = 0; i < tracer_->inputs.all.size(); ++i) {
    Input& input = tracer_->inputs.all[i];
    const Tensor& twin = tracer_->twins[i].tensor;
    const bool made_inside = input.held.defined() && input.held.impl()->unique() && input.held.storage()->unique();
    input.is_fresh = made_inside && (twin.storage()->version() > 0 || recipe_.aliases(i) || input.gradient_read);
    if (!made_inside && input.is_own() && twin.is_leaf() && twin.requires_grad() != input.requires_grad)
      unsupported("a compiled function cannot change whether an input needs gradients; use detach().requires_grad_()");
  }
  cut_out_forward(std::move(outputs), nodes);
  generation_ = Registry::generation;
}

Trace::~Trace() {
  if (derivatives_) derivatives_->release_held();
}

std::vector<Tensor> Trace::trace_forward(const FlatCall& call, const FlatFunction& function) {
  const Tracer::Scope scope(*tracer_);
  std::vector<Tensor> arguments;
  for (std::size_t i = 0; i < call.tensors.size(); ++i)
    arguments.push_back(tracer_->twins[tracer_->add(call.tensors[i], Input::From::Argument, i)].tensor);
  std::vector<Tensor> returned = function(arguments, results);
  for (Tensor& tensor : returned) tensor = tracer_->of(tensor);
  tracer_->recorder.graph.draws = scope.random.draws;
  return returned;
}

// Whether a preserved reshape is a view decides who sees a write, and where `as_strided` lands.
void Trace::check_reshapes() const {
  if (tracer_->preserved.empty()) return;
  const Reshapes policy = compiler_for(tracer_->recorder.graph.backend()).reshapes;
  const char* reason = policy == Reshapes::NeverPreserve ? "the backend wants no reshape preserved" : nullptr;
  for (const Tracer::Preserved& preserved : tracer_->preserved) {
    const Storage* result = preserved.result.storage();
    if (preserved.arguments[0].to<Tensor>().storage()->version() != preserved.source_version || result->version() > 0)
      reason = "the input or the result of a preserved reshape is written to afterwards";
    if (tracer_->tape.is_addressed(result) || held_by(*result).addressed)
      reason = "the storage of a preserved reshape is addressed, as by as_strided";
  }
  if (reason == nullptr) return;
  if (policy == Reshapes::PreserveOrFail)
    unsupported("compile: {}, and the backend takes only graphs for any strides", reason);
  throw Retrace{Exactness::Strides, reason};
}

void Trace::find_effects(std::vector<Tensor>& returned) {
  for (std::size_t i = 0; i < tracer_->twins.size(); ++i) {
    const auto& [twin, original, epoch, gradient] = tracer_->twins[i];
    if (!tracer_->inputs.all[i].is_own()) continue;
    if (!twin.is_alias_of(original))
      unsupported("a compiled function cannot resize an input as the `out` of an operator");
    tracer_->inputs.all[i].written = twin.storage()->version() > 0;
    if (const autograd::Edge edge = autograd::gradient_edge(original); edge && edge.node->has_hooks())
      unsupported("a compiled function cannot leave a hook on a tensor from outside; register it before the call");
    if (!twin.is_view() && !twin.is_leaf() && twin.impl()->history_epoch != epoch) {
      tracer_->inputs.all[i].gains_history = true;
      new_histories_.push_back(i);
    }
    if (!gradient || twin.grad().is_same(tracer_->twins[*gradient].tensor)) continue;
    new_gradients_.push_back(i);
    returned.push_back(twin.grad());
  }
}

void Trace::check_layouts() const {
  const Exactness exactness = tracer_->inputs.exactness;
  if (exactness == Exactness::Places) return;
  for (const Tracer::Feed& feed : tracer_->feeds) {
    if (tracer_->tape.is_addressed(feed.window.storage()) || held_by(*feed.window.storage()).addressed)
      throw Retrace{Exactness::Places, "an input's storage is addressed, as by as_strided"};
  }
  if (tracer_->inputs.check_aliasing(tracer_->reals))
    throw Retrace{Exactness::Places, "an input that is written to overlaps"};
  check_reshapes();
}

void Trace::cut_out_forward(std::vector<Graph::Id> outputs, std::size_t nodes) {
  std::vector<Graph::Id> inputs;
  for (const Tracer::Feed& feed : tracer_->feeds) inputs.push_back(feed.id);
  std::vector<Graph::Update> updates = std::move(forward_.updates);
  forward_ = tracer_->recorder.graph.part(inputs, outputs, {0, nodes});
  forward_.updates = std::move(updates);
  executable_ = prepare(forward_);
}

}  // namespace shunt::capture
