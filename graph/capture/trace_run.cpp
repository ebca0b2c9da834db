// Running a trace: its guards, its graph, and what the function did to its inputs.
#include <algorithm>

#include <shunt/dispatcher/registry.h>
#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/graph/capture/trace.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/empty.h>

namespace shunt::capture {
namespace {

Tensor copy_as(const Tensor& value, const Geometry& layout) {
  const Tensor row = empty(layout.extent(), value.options());
  return twin_of(window_on(row, {layout, value.dtype()}).copy_(value));
}

bool is_in_place(const Tensor& update, const Tensor& input) {
  return update.is_alias_of(input) && update.geometry().same_places(input.geometry());
}

}  // namespace

std::optional<Miss> Trace::bind(const FlatCall& call, Binding& binding) const {
  if (call.key != key_) return Miss{"an argument that is no tensor, or the thread's mode, is another"};
  if (generation_ != Registry::generation) return Miss{"kernels were registered or withdrawn"};
  if (derivatives_ && derivatives_->has_failed) return Miss{"its derivative failed"};
  return bind_tensors(call, binding);
}

std::optional<Miss> Trace::bind_tensors(const FlatCall& call, Binding& binding) const {
  const Inputs& inputs = tracer_->inputs;
  binding.layouts = nullptr;
  if (auto miss = inputs.gather(call.tensors, binding.inputs)) return miss;
  std::optional<Miss> miss = inputs.check_strides(binding.inputs);
  if (miss && inputs.exactness == Exactness::Sizes) binding.layouts = layouts_for(binding.inputs);
  return binding.layouts ? std::nullopt : miss;
}

std::shared_ptr<const Trace::Layouts> Trace::layouts_for(TensorList inputs) const {
  const std::vector<Tracer::Feed>& feeds = tracer_->feeds;
  const auto suits = [&](const Layouts& known) {
    return std::ranges::equal(feeds, known.strides, {}, [&](const Tracer::Feed& feed) -> const Dims& {
      return inputs[feed.input].geometry().strides;
    });
  };
  if (auto known = layouts_.find(suits)) return known;
  // A new gradient lies as its leaf does.
  for (const std::size_t input : new_gradients_) {
    if (inputs[input].geometry().strides != tracer_->inputs.all[input].spec.geometry.strides) return nullptr;
  }
  Layouts layouts;
  std::vector<Tensor> traced;
  for (const Tracer::Feed& feed : feeds) {
    // Views of elements that share a place cannot be told apart, so such a trace may have skipped some.
    if (overlaps_itself(feed.window.geometry()) && feed.window.strides() != inputs[feed.input].strides())
      return nullptr;
    traced.push_back(feed.window);
    layouts.strides.emplace_back(inputs[feed.input].strides());
  }
  auto roots = tracer_->tape.replay(traced, feeds_of(inputs), recipe_.roots);
  if (!roots) return nullptr;
  layouts.roots = std::move(*roots);
  return layouts_.add(std::make_shared<const Layouts>(std::move(layouts)));
}

pool::Vector<Tensor> Trace::feeds_of(TensorList inputs) const {
  const bool placed = tracer_->inputs.exactness == Exactness::Places;
  pool::Vector<Tensor> feeds;
  feeds.reserve(tracer_->feeds.size());
  for (const Tracer::Feed& feed : tracer_->feeds)
    feeds.push_back(placed ? window_on(inputs[feed.input], feed.window.spec()) : inputs[feed.input]);
  return feeds;
}

// A root gets eager's layout, on a storage that only saved tensors share. Nothing may view what is about to change.
void Trace::settle_outputs(std::span<Tensor> outputs, TensorList feeds, const Layouts* layouts) const {
  const std::size_t roots = recipe_.roots.size();
  pool::Vector<const Storage*> saved;
  const auto times_saved = [&](const Storage* storage) {
    if (saved.empty()) {
      for (const Tensor& tensor : outputs.subspan(roots + forward_.updates.size())) saved.push_back(tensor.storage());
      std::ranges::sort(saved);
    }
    return std::ranges::ssize(std::ranges::equal_range(saved, storage));
  };
  for (std::size_t i = 0; i < roots; ++i) {
    Tensor& output = outputs[i];
    const Geometry& layout = layouts != nullptr ? layouts->roots[i] : recipe_.roots[i].geometry();
    const Storage* storage = output.storage();
    const bool alone = output.impl()->unique() && (storage->unique() || storage->owners() == 1 + times_saved(storage));
    if (!alone || !output.geometry().same_places(layout) ||
        std::cmp_not_equal(storage->nbytes(), layout.extent() * output.element_size())) {
      output = copy_as(output, layout);
    } else if (output.geometry() != layout) {
      output = window_on(output, {layout, output.dtype()});
    }
  }
  for (const auto& [output, input] : forward_.updates) {
    if (is_in_place(outputs[output], feeds[input])) continue;
    for (Tensor& other : outputs.subspan(roots)) {
      if (other.is_alias_of(feeds[input]) && overlap(other, feeds[input])) other = other.clone();
    }
  }
}

void Trace::apply_effects(TensorList inputs, TensorList feeds, TensorList outputs, CompiledNode* node) const {
  for (const auto& [output, input] : forward_.updates) {
    const NoGradGuard no_grad;
    if (!is_in_place(outputs[output], feeds[input])) feeds[input].copy_(outputs[output]);
  }
  for (const Tracer::Edit& edit : tracer_->edits) {
    const AutoGradMode mode(edit.records_gradients);
    Values arguments = edit.arguments;
    arguments[0] = inputs[edit.input];
    (*edit.op)(arguments);
  }
  for (const std::size_t input : new_histories_) autograd::record_write(inputs[input], *node);
}

std::vector<Tensor> Trace::run(const Binding& binding) const {
  const TensorList inputs = binding.inputs;
  for (const std::size_t input : new_histories_) autograd::check_writable(inputs[input], true);
  const Ref<CompiledNode> node = derivatives_ ? derivatives_->make_node() : Ref<CompiledNode>();
  for (std::size_t i = 0; node && i < derivatives_->inputs.size(); ++i)
    node->add_edge(autograd::gradient_edge(inputs[derivatives_->inputs[i]]));

  const pool::Vector<Tensor> feeds = feeds_of(inputs);
  // Counted first, so that a run which fails halfway cannot hide what it wrote.
  for (const Graph::Update& update : forward_.updates) feeds[update.input].storage()->bump_version();
  std::vector<Tensor> outputs;
  {
    const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
    outputs = executable_(feeds);
    if (outputs.size() != forward_.outputs.size())
      fail("compile: the backend's executable gave {} tensors for {} outputs", outputs.size(), forward_.outputs.size());
    settle_outputs(outputs, feeds, binding.layouts.get());
  }
  apply_effects(inputs, feeds, outputs, node.get());
  if (node) node->save(std::span(outputs).last(derivatives_->saved.size()));

  std::vector<Tensor> returned = recipe_.follow(inputs, outputs, node.get());
  for (std::size_t i = new_gradients_.size(); i-- > 0; returned.pop_back()) {
    const Tensor& input = inputs[new_gradients_[i]];
    // It needed gradients for a while, inside the function.
    if (!input.requires_grad()) input.requires_grad_().requires_grad_(false);
    input.mutable_grad() = std::move(returned.back());
  }
  return returned;
}

Capture Trace::describe(const Binding& binding) const {
  const pool::Vector<Tensor> feeds = feeds_of(binding.inputs);
  const Graph* backward = derivatives_ ? derivatives_->whole_graph() : nullptr;
  return {forward_, backward != nullptr ? std::optional(*backward) : std::nullopt, {feeds.begin(), feeds.end()}};
}

}  // namespace shunt::capture
