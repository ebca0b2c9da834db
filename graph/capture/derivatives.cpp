#include <algorithm>
#include <set>

#include <shunt/graph/capture/derivatives.h>
#include <shunt/graph/capture/prepare.h>
#include <shunt/ops/autograd/engine.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/records/view.h>

namespace shunt::capture {

using Id = Graph::Id;

// Of a failing derivative, no more than these are traced one by one.
constexpr std::size_t kMostParts = 1024;

class Derivatives::Node final : public CompiledNode {
 public:
  explicit Node(std::shared_ptr<const Derivatives> derivatives) : derivatives_(std::move(derivatives)) {}

  void save(std::span<Tensor> saved) override {
    saved_.reserve(saved.size());
    for (Tensor& tensor : saved) {
      const std::uint32_t version = tensor.storage()->version();
      saved_.emplace_back(std::move(tensor), version);
    }
  }

  void backward(std::span<Tensor> gradients, autograd::Backflow& inputs) override {
    if (GradMode::is_enabled())
      unsupported("backward: a compiled function has no second derivative; call it uncompiled");
    Choice choice;
    for (const Tensor& gradient : gradients) choice += gradient.defined() ? '1' : '0';
    for (std::size_t i = 0; i < edges().size(); ++i) choice += inputs.needs(i) ? '1' : '0';
    const Pass& pass = derivatives_->compiled(choice);
    pool::Vector<Tensor> given;
    given.reserve(pass.reads.size() + gradients.size());
    for (const std::size_t i : pass.reads) {
      if (saved_.empty())
        fail(
            "backward: what a compiled function saved was freed by an earlier backward; pass retain_graph to that one");
      const auto& [tensor, version] = saved_[i];
      if (tensor.storage()->version() != version)
        fail("backward: {}, which a compiled function saved, was changed in place afterwards", summary(tensor));
      given.push_back(tensor);
    }
    for (Tensor& gradient : gradients) {
      if (gradient.defined()) given.push_back(std::move(gradient));
    }
    std::vector<Tensor> found = pass.run(given);
    given.clear();
    for (std::size_t i = 0; i < found.size(); ++i) inputs.add(pass.receivers[i], std::move(found[i]));
    latest_ = std::move(choice);
  }

  // Results that share no work can each be differentiated once, so this waits for the last.
  void release_saved() override {
    done_.resize(outputs().size(), '0');
    for (std::size_t i = 0; i < done_.size(); ++i) done_[i] = std::max(done_[i], latest_[i]);
    if (done_.find('0') == Choice::npos) saved_.clear();
  }

  void check_observed(std::uint32_t output, std::span<const Tensor> gradients) const override {
    if (!derivatives_->feeds_another_[output]) return;
    if (std::ranges::count(gradients, true, &Tensor::defined) > (gradients[output].defined() ? 1 : 0))
      autograd::fail_hidden_gradient();
  }

 private:
  std::shared_ptr<const Derivatives> derivatives_;
  pool::Vector<std::pair<Tensor, std::uint32_t>> saved_;
  Choice done_;
  static inline thread_local Choice latest_;  // Threads may run backward through one node.
};

Derivatives::Derivatives(std::shared_ptr<Tracer> tracer, std::vector<Tensor> outputs)
    : tracer_(std::move(tracer)), outputs_(std::move(outputs)), forward_end_(tracer_->recorder.graph.tensors.size()) {
  for (std::size_t i = 0; i < tracer_->inputs.all.size(); ++i) {
    if (tracer_->inputs.all[i].is_own() && tracer_->inputs.all[i].requires_grad) inputs.push_back(i);
  }
  std::vector<autograd::Edge> before;
  for (const Tensor& output : outputs_)
    std::ranges::copy(autograd::gradient_edge(output).node->edges(), std::back_inserter(before));
  const auto behind = autograd::nodes_behind(before);
  for (const Tensor& output : outputs_)
    feeds_another_.push_back(behind.contains(autograd::gradient_edge(output).node.get()));

  // Where the whole fails, the parts whose derivatives are sound must still find what they need.
  const auto only = [](std::size_t i, std::size_t count) { return Choice(count, '0').replace(i, 1, "1"); };
  const bool fails = static_cast<bool>(traced(Choice(outputs_.size() + inputs.size(), '1')).error);
  for (std::size_t i = 0; fails && i < outputs_.size(); ++i) {
    if (!traced(only(i, outputs_.size()) + Choice(inputs.size(), '1')).error ||
        outputs_.size() * inputs.size() > kMostParts)
      continue;
    for (std::size_t j = 0; j < inputs.size(); ++j) traced(only(i, outputs_.size()) + only(j, inputs.size()));
  }
  // What the whole reads to no effect, a part of it may need.
  std::set<Id> needed;
  for (const auto& [choice, pass] : passes_)
    std::ranges::copy(forward_tensors_of(pass, true), std::inserter(needed, needed.end()));
  saved.assign(needed.begin(), needed.end());
}

Derivatives::Pass& Derivatives::traced(const Choice& choice) const {
  if (const auto found = passes_.find(choice); found != passes_.end()) return found->second;
  Pass pass;
  Recorder& recorder = tracer_->recorder;
  const Tracer::Scope scope(*tracer_);
  pass.nodes.first = recorder.graph.nodes.size();
  std::vector<Tensor> outputs;
  std::vector<Tensor> cotangents;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (choice[i] == '0') continue;
    const Graph::Type type(outputs.emplace_back(outputs_[i]));
    const Tensor value = recorder.value(pass.cotangents.emplace_back(recorder.graph.add_input(type)));
    cotangents.push_back(functionalization::hold(value, value.geometry()));
  }
  std::vector<Tensor> wanted;
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (choice[outputs_.size() + i] == '1') wanted.push_back(tracer_->twins[inputs[numbers.emplace_back(i)]].original);
  }
  const auto writes = [&] {
    std::uint64_t count = 0;
    for (const Tracer::Feed& feed : tracer_->feeds) count += feed.window.storage()->version();
    return count;
  };
  try {
    const std::uint64_t before = writes();
    const std::vector<Tensor> gradients = autograd::grad(outputs, wanted, cotangents, true, false, true);
    if (writes() != before)
      unsupported("backward: a compiled function's derivative cannot write to a tensor from outside");
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) continue;
      pass.gradients.push_back(recorder.read(gradients[i]));
      pass.receivers.push_back(numbers[i]);
    }
  } catch (const Error&) {
    // It waits for backward, as it would in eager. Any other exception says nothing of the derivative, and is not kept.
    pass = {std::current_exception()};
  }
  pass.nodes.second = pass.error ? 0 : recorder.graph.nodes.size();
  pass.draws = scope.random.draws;
  return passes_.emplace(choice, std::move(pass)).first->second;
}

// A view or a factory is not saved, but made again.
std::vector<Id> Derivatives::forward_tensors_of(const Pass& pass, bool also_unused) const {
  const Graph& graph = tracer_->recorder.graph;
  std::vector<bool> needed(graph.tensors.size());
  for (const Id id : pass.gradients) needed[id] = true;
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    const Graph::Node* node = &graph.nodes[i];
    const bool is_effect = (also_unused || node->results.empty()) && i >= pass.nodes.first && i < pass.nodes.second;
    if (!is_effect && std::ranges::none_of(node->results, [&](Id id) { return needed[id]; })) continue;
    const bool cheap = node->inputs.empty() ? node->is_repeatable() && !node->seed
                                            : node->may_view() && view_family(*node->op) != nullptr;
    if (!is_effect && node->results[0] < forward_end_ && !cheap) continue;
    for (const Id id : node->results) needed[id] = false;
    for (const Id id : node->inputs) needed[id] = true;
  }
  for (const Id id : pass.cotangents) needed[id] = false;
  for (const auto& [id, value] : graph.constants) needed[id] = false;
  std::vector<Id> ids;
  for (Id id = 0; id < needed.size(); ++id) {
    if (needed[id]) ids.push_back(id);
  }
  return ids;
}

void Derivatives::cut_out(Pass& pass) const {
  std::vector<Id> given = forward_tensors_of(pass, false);
  pass.reads.clear();
  for (const Id id : given) {
    const auto found = std::ranges::lower_bound(saved, id);
    if (found == saved.end() || *found != id)
      unsupported("backward: a compiled function did not save what this needs, since another of its derivatives fails");
    pass.reads.push_back(found - saved.begin());
  }
  given.insert(given.end(), pass.cotangents.begin(), pass.cotangents.end());
  pass.graph = tracer_->recorder.graph.part(given, pass.gradients, pass.nodes);
  pass.graph.draws = pass.draws;
  pass.run = prepare(pass.graph);
}

const Derivatives::Pass& Derivatives::compiled(const Choice& choice) const {
  const std::scoped_lock lock(mutex_);
  Pass& pass = traced(choice);
  if (pass.error) {
    has_failed = true;
    std::rethrow_exception(pass.error);
  }
  if (!pass.run) cut_out(pass);
  return pass;
}

const Graph* Derivatives::whole_graph() const try {
  return &compiled(Choice(outputs_.size() + inputs.size(), '1')).graph;
} catch (const Error&) {
  return nullptr;
}

void Derivatives::release_held() {
  const std::scoped_lock lock(mutex_);
  tracer_->release_held();
}

Ref<CompiledNode> Derivatives::make_node() const { return make_ref<Node>(shared_from_this()); }

}  // namespace shunt::capture
