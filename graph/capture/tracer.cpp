#include <algorithm>
#include <unordered_set>

#include <shunt/dispatcher/resolution.h>
#include <shunt/graph/capture/tracer.h>
#include <shunt/ops/_reshape_copy.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/records/view.h>

namespace shunt::capture {
namespace {

using autograd::Edge;
using autograd::gradient_edge;
using From = Input::From;

// A result is rebuilt by recursion along its chain of preserved reshapes. Beyond this, the tape guards plain ones.
constexpr int kLongestChain = 64;

// Stands for all the history that an input came with.
class Outside final : public autograd::Node {
 public:
  void backward(std::span<Tensor> /*gradients*/, autograd::Backflow& /*inputs*/) override {}
};

class Deeper {
 public:
  explicit Deeper(int& depth) : depth_(++depth) {}
  ~Deeper() { --depth_; }
  Deeper(const Deeper&) = delete;
  Deeper& operator=(const Deeper&) = delete;

 private:
  int& depth_;
};

void take_history(const Tensor& tensor, const Tensor& source) {
  if (const Edge edge = gradient_edge(source)) edge.node->attach(tensor, edge.output);
}

[[noreturn]] void fail_outside_gradient() {
  unsupported("backward: a compiled function's derivative cannot touch the grad() of a tensor from outside");
}

void intercept(Call call, Arguments arguments, Results results) {
  static_cast<Tracer&>(*autograd::StandIns::innermost).run(call, arguments, results);
}

}  // namespace

Tracer::Scope::Scope(Tracer& tracer)
    : outer_(std::exchange(innermost, &tracer)),
      keys_(
          {tracer.keys_.included | Layer::StandIn | Layer::InplaceOrView,
           tracer.keys_.excluded - KeySet{Layer::StandIn, Layer::InplaceOrView, Layer::Functionalize, Layer::Capture}}),
      recording_(tracer.recorder) {}

Tracer::Scope::~Scope() { innermost = outer_; }

Tracer::Tracer(Exactness exactness) { inputs.exactness = exactness; }

std::size_t Tracer::add(const Tensor& real, From from, std::size_t index) {
  const ExcludeGuard on_real_tensors(Layer::StandIn);
  const std::size_t number = inputs.all.size();
  inputs.all.emplace_back(real, from, index);
  reals.push_back(real);
  Twin& twin = twins.emplace_back();
  if (!real.defined()) return number;
  if (const auto [known, is_new] = by_real_.try_emplace(real.impl(), number); !is_new) {
    inputs.all[number].same_as = known->second;
    twin.tensor = twins[known->second].tensor;
    return number;
  }
  if (real.is_nested()) {
    const std::size_t buffer = add(nested::buffer_of(real), From::Buffer, number);
    twin.tensor = nested::nest(twins[buffer].tensor, nested::shared(nested::components_of(real)));
    // Its gradient is to be nested too.
    if (real.requires_grad() && real.is_leaf()) twin.tensor.requires_grad_(false).requires_grad_();
    twins[buffer].epoch = twins[buffer].tensor.impl()->history_epoch;
  } else {
    twin.tensor = make_dense(number);
    twin.original = twin_of(twin.tensor);
    take_history(twin.original, twin.tensor);
    twin.epoch = twin.tensor.impl()->history_epoch;
  }
  by_twin_[twin.tensor.impl()] = number;
  // Late, since the base may have been written to before this view was met.
  if (const auto base = twin.tensor.is_view() ? input_of(root_of(twin.tensor)) : std::nullopt;
      base && !real.is_nested())
    twin.tensor.impl()->history_epoch = twins[*base].epoch;
  return number;
}

Tensor Tracer::make_dense(std::size_t input) {
  const Tensor real = reals[input];
  const Storage& storage = *real.storage();
  const bool placed = inputs.exactness == Exactness::Places;
  if (!placed || feeds_.try_emplace(&storage, feeds.size()).second) {
    const TensorSpec window =
        placed ? whole_storage(storage, storage.nbytes() % real.element_size() == 0 ? real.dtype() : kByte)
               : real.spec();
    const Graph::Id id = recorder.graph.add_input({window, real.device()});
    feeds.push_back({input, functionalization::hold(recorder.value(id), window.geometry, storage.nbytes()), id});
    feeds_[feeds.back().window.storage()] = feeds.size() - 1;
  }
  const Feed& feed = placed ? feeds[feeds_.at(&storage)] : feeds.back();
  inputs.all[input].first_on_storage = feed.input;
  Tensor twin = window_on(feed.window, real.spec());
  if (placed && real.is_view()) {
    tie_to_base(twin, twins[add(root_of(real), From::Base, input)].tensor);
    twin.impl()->follows_base = real.impl()->follows_base;
  }
  if (real.requires_grad() && real.is_leaf()) return twin.requires_grad_();
  if (real.requires_grad()) make_ref<Outside>()->add_output(twin);
  return twin;
}

std::optional<std::size_t> Tracer::input_of(const Tensor& twin) const {
  const auto found = by_twin_.find(twin.impl());
  return found != by_twin_.end() ? std::optional(found->second) : std::nullopt;
}

const Tracer::Feed* Tracer::feed_of(const Storage* storage) const {
  const auto found = feeds_.find(storage);
  return found != feeds_.end() ? &feeds[found->second] : nullptr;
}

const Tracer::Preserved* Tracer::preserved_as(const Storage* storage) const {
  const auto found = preserved_.find(storage);
  return found != preserved_.end() ? found->second : nullptr;
}

void Tracer::close() {
  phase = Phase::Closed;
  reals.clear();
  by_real_.clear();
}

void Tracer::release_held() {
  by_held_.clear();
  for (Input& input : inputs.all) input.held = {};
}

const Tensor& Tracer::of(const Tensor& tensor) {
  if (tensor.storage() == nullptr || tensor.storage()->is_traced()) return tensor;
  auto found = by_held_.find(tensor.impl());
  if (found == by_held_.end() && phase >= Phase::Closed) {
    const auto constant = [&](const Tensor& dense) {
      return functionalization::hold(recorder.value(recorder.graph.add_constant(dense)), dense.geometry());
    };
    found = by_held_.emplace(tensor.impl(), twins.size()).first;
    twins.push_back({nested::with_dense(tensor, constant), tensor});
  }
  if (found == by_held_.end()) found = by_held_.emplace(tensor.impl(), add(tensor, From::Held)).first;
  return twins[found->second].tensor;
}

const Tensor& Tracer::with_gradient(const Tensor& tensor) {
  const Tensor& own = of(tensor);
  const Tensor& dense = nested::dense_of(own);
  const std::optional<std::size_t> input = input_of(dense);
  if (!input) return own;
  if (phase != Phase::Forward) fail_outside_gradient();
  inputs.all[*input].gradient_read = true;
  if (twins[*input].gradient) return own;
  const ExcludeGuard on_real_tensors(Layer::StandIn);
  if (!dense.is_leaf() || !dense.is_floating_point() || dense.is_view()) return own;
  // One that needs no gradients at present may still have one.
  if (!dense.requires_grad()) twins[*input].epoch = dense.requires_grad_().requires_grad_(false).impl()->history_epoch;
  twins[*input].gradient = add(Tensor(reals[*input].grad()), From::Gradient, *input);
  dense.mutable_grad() = twins[*twins[*input].gradient].tensor;
  return own;
}

void Tracer::before_backward(std::span<const Edge> roots, std::span<const Edge> wanted) {
  if (phase != Phase::Forward && !wanted.empty()) return;
  if (phase == Phase::Forward) inputs.differentiates = true;
  const std::unordered_set<const autograd::Node*> reached = autograd::nodes_behind(roots);
  std::vector<std::size_t> met;
  std::size_t wanted_inputs = 0;
  for (std::size_t i = 0; i < inputs.all.size(); ++i) {
    if (!inputs.all[i].is_own()) continue;
    if (!inputs.all[i].requires_grad) {
      // The function may have made it a leaf.
      const Tensor& twin = twins[i].tensor;
      if (wanted.empty() && twin.is_leaf() && reached.contains(gradient_edge(twin).node.get())) with_gradient(twin);
      continue;
    }
    const Edge edge = gradient_edge(twins[i].original);
    if (reached.contains(edge.node.get())) met.push_back(i);
    wanted_inputs += std::ranges::count(wanted, edge.node, &Edge::node) > 0 ? 1 : 0;
  }
  if (phase != Phase::Forward && !met.empty()) fail_outside_gradient();
  for (const std::size_t i : met) {
    // What lies behind an input could be any other.
    const std::size_t itself =
        std::ranges::count(wanted, gradient_edge(twins[i].original).node, &Edge::node) > 0 ? 1 : 0;
    if (!inputs.all[i].is_leaf && (wanted.empty() || wanted_inputs > itself)) {
      unsupported(
          "backward inside a compiled function cannot follow the history that {} came with; detach it, or "
          "run backward on the function's results",
          summary(reals[i]));
    }
    if (gradient_edge(reals[i]).node->has_hooks())
      unsupported("backward inside a compiled function cannot run the hook of {}", summary(reals[i]));
    if (wanted.empty()) with_gradient(twins[i].tensor);
  }
}

int Tracer::chain_length(const Tensor& tensor) const {
  const Preserved* last = preserved_as(tensor.storage());
  return last != nullptr ? last->length : 0;
}

bool Tracer::preserves(const Operator& op, Arguments arguments) const {
  static const Operator& reshape = Operator::find("reshape");
  static const Operator& contiguous = Operator::find("contiguous");
  if (&op != &reshape && (&op != &contiguous || arguments[1].to<MemoryFormat>() != MemoryFormat::Contiguous))
    return false;
  return phase == Phase::Forward && inputs.exactness == Exactness::Sizes && arguments[0].to<Tensor>().defined() &&
         !arguments[0].to<Tensor>().is_nested() && chain_length(arguments[0].to<Tensor>()) < kLongestChain;
}

// Both storages are frozen from here on. The result lies as eager's does, so that every later call sees what it would.
Tensor Tracer::preserve(const Operator& op, Arguments arguments) {
  const auto& self = arguments[0].to<Tensor>();
  Value eager;
  run_on_meta(op, MetaTwins()(arguments), {&eager, 1});
  const auto& twin = eager.to<Tensor>();
  const Tensor copy = _reshape_copy(self, twin.sizes());
  Tensor result =
      functionalization::hold(recorder.value(recorder.read(copy)), twin.geometry(), twin.storage()->nbytes());
  take_history(result, copy);
  preserved_[result.storage()] = &preserved.emplace_back(Preserved{&op,
                                                                   {arguments.begin(), arguments.end()},
                                                                   result,
                                                                   result.impl()->history.get(),
                                                                   GradMode::is_enabled(),
                                                                   self.storage()->version(),
                                                                   chain_length(self) + 1});
  tape.note_preserved(result, self);
  return result;
}

void Tracer::note_view(const Operator& op, Arguments given, Arguments own) {
  const ViewFamily* family = view_family(op);
  if (family == nullptr || !own[0].to<Tensor>().defined()) return;
  const auto& self = own[0].to<Tensor>();
  if (family->reads == ViewReads::Storage) tape.note_addressed(self);
  const std::optional<std::size_t> input = op.schema().mutates() ? input_of(self) : std::nullopt;
  if (!input) return;
  if (!self.is_same(given[0].to<Tensor>()))
    unsupported("a compiled function cannot change the sizes or strides of a tensor that it holds; take a view");
  edits.push_back({*input, &op, {own.begin(), own.end()}, GradMode::is_enabled()});
}

void Tracer::run(Call call, Arguments arguments, Results results) {
  const Operator& op = call.op();
  Values own;
  for (const Value& argument : arguments)
    own.push_back(argument.map_tensors([&](const TensorBase& tensor) { return of(as_tensor(tensor)); }));
  const bool taped = depth_ == 0 && phase == Phase::Forward && !keys_of(own).has(Layer::Undefined);
  Values before = taped ? LayoutTape::snapshot(own) : Values();
  const Deeper deeper(depth_);
  const bool lowers = phase == Phase::Lowering && op.traits().origin == nullptr && view_family(op) == nullptr;
  if (lowers && keys_of(own).has(Layer::NestedTensor)) {
    op.route(KeySet(Backend::Meta) | Layer::NestedTensor, KeySet::beneath(Layer::Capture)).run(own, results);
  } else if (const Kernel* composite = lowers ? composite_kernel(op) : nullptr) {
    Call(op, *composite).run(own, results);
  } else if (preserves(op, own)) {
    results[0] = preserve(op, own);
  } else {
    if (phase == Phase::Forward) note_view(op, arguments, own);
    call.redispatch(own, results);
  }
  if (!taped) return;
  tape.add(op, std::move(before), results);
  for (const Value& result : results)
    result.for_each_tensor([&](const TensorBase& tensor) { made.push_back(as_tensor(tensor)); });
}

Registration register_stand_ins() { return register_fallback(Layer::StandIn, intercept); }

}  // namespace shunt::capture
