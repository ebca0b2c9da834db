#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <shunt/graph/capture/recipe.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/views/replay.h>
#include <shunt/ops/views/view_path.h>

namespace shunt::capture {

// Each function gives the number of the step that makes its tensor.
class Recipe::Writer {
 public:
  Writer(Recipe& recipe, Tracer& tracer, TensorList results) : recipe_(recipe), tracer_(tracer) {
    std::unordered_set<const TensorImpl*> distinct;
    for (const Tensor& result : results) {
      if (!distinct.insert(result.impl()).second) continue;
      for (const Storage* storage = result.storage(); storage != nullptr; storage = source_of(storage))
        ++uses_[storage];
    }
    std::vector<autograd::Edge> before;
    const auto add_edges = [&](const Tensor& tensor) {
      if (const autograd::Edge edge = edge_of(tensor))
        std::ranges::copy(edge.node->edges(), std::back_inserter(before));
    };
    std::ranges::for_each(results, add_edges);
    for (const Tracer::Twin& twin : tracer.twins) add_edges(twin.tensor);
    feeding_ = autograd::nodes_behind(before);
  }

  std::size_t rebuild(const Tensor& tensor) {
    if (const auto found = rebuilt_.find(tensor.impl()); found != rebuilt_.end()) return found->second;
    const std::size_t step = rebuild_anew(tensor);
    return rebuilt_[tensor.impl()] = step;
  }

 private:
  std::size_t add(std::function<Tensor(const Ingredients&)> step) {
    recipe_.steps_.push_back(std::move(step));
    return recipe_.steps_.size() - 1;
  }

  static autograd::Edge edge_of(const Tensor& tensor) { return autograd::gradient_edge(nested::dense_of(tensor)); }

  // Takes `view` of `source` again. Its history is then eager autograd's own, and the traced one's is lost.
  std::size_t replay(const Tensor& view, const Tensor& source, bool records,
                     std::function<Tensor(const Tensor&)> take) {
    const autograd::Node* const end = edge_of(source).node.get();
    const autograd::Node* const own = edge_of(view).node.get();
    for (const auto* node = own; node != nullptr && node != end;
         node = node->edges().empty() ? nullptr : node->edges()[0].node.get()) {
      if (node->has_hooks())
        unsupported("a compiled function cannot return a view or a reshape that has a hook; return a clone");
    }
    const bool bypassed = own != end && feeding_.contains(own);
    return add([from = rebuild(source), records, take = std::move(take), bypassed](const Ingredients& given) {
      const AutoGradMode mode(records);
      Tensor taken = take(given.made[from]);
      if (bypassed && edge_of(taken).node != edge_of(given.made[from]).node) edge_of(taken).node->is_bypassed = true;
      return taken;
    });
  }

  std::size_t take_input(std::size_t input) {
    recipe_.aliased_.insert(input);
    return add([input](const Ingredients& given) { return given.inputs[input]; });
  }

  const Storage* source_of(const Storage* storage) const {
    const Tracer::Preserved* preserved = tracer_.preserved_as(storage);
    return preserved != nullptr ? preserved->arguments[0].to<Tensor>().storage() : nullptr;
  }

  // Nobody can tell it from a tensor of its own, so it comes back as `_unsafe_view` would give it.
  bool is_lone(const Tensor& view) const {
    const Storage* storage = view.storage();
    const Tensor& dense = nested::dense_of(view);
    return uses_.at(storage) == 1 && tracer_.feed_of(storage) == nullptr && tracer_.preserved_as(storage) == nullptr &&
           view.impl()->follows_base && view.numel() == root_of(view).numel() && dense.geometry().is_dense();
  }

  std::size_t rebuild_anew(const Tensor& tensor) {
    if (!tensor.defined()) return add([](const Ingredients& /*given*/) { return Tensor(); });
    const std::optional<std::size_t> input = tracer_.input_of(tensor);
    if (tensor.requires_grad() && tensor.is_leaf() && !(input && tracer_.inputs.all[*input].requires_grad))
      unsupported("a compiled function cannot return a leaf that it made; call requires_grad_() on its result");
    if (input) return take_input(*input);
    if (tensor.is_view() && !is_lone(tensor)) {
      const Tensor& dense = nested::dense_of(tensor);
      if (ViewPath(root_of(tensor).spec(), dense).is_absolute()) tracer_.tape.note_addressed(dense);
      return replay(tensor, base_of(tensor), tensor.impl()->follows_base, view_function(tensor));
    }
    if (tensor.is_nested()) {
      const Tensor& buffer = nested::buffer_of(tensor);
      return add([dense = tensor.is_view() ? adopt(buffer) : rebuild(buffer),
                  components = nested::shared(nested::components_of(tensor))](const Ingredients& given) {
        return nested::nest(given.made[dense], components);
      });
    }
    const Tracer::Preserved* preserved = tracer_.preserved_as(tensor.storage());
    if (preserved != nullptr && tensor.is_same(preserved->result) && tensor.impl()->history.get() == preserved->history)
      return replay(tensor, preserved->arguments[0].to<Tensor>(), preserved->records_gradients, repeat(*preserved));
    return adopt(tensor);
  }

  static std::function<Tensor(const Tensor&)> repeat(const Tracer::Preserved& preserved) {
    return [op = preserved.op, rest = preserved.arguments[1]](const Tensor& source) {
      return (*op)({Value::borrow(source), rest.borrowed()})[0].take<Tensor>();
    };
  }

  // A tensor with a history of its own, which the backward graph stands for.
  std::size_t adopt(const Tensor& tensor) {
    const std::size_t data = elements_of(tensor);
    if (tensor.requires_grad()) recipe_.differentiated.push_back(tensor);
    return add([data, differentiable = tensor.requires_grad()](const Ingredients& given) {
      Tensor adopted = twin_of(given.made[data]);
      if (differentiable) given.node->add_output(adopted);
      return adopted;
    });
  }

  // The same window, with whatever history.
  std::size_t elements_of(const Tensor& tensor) {
    const auto [root, window] = root_on(tensor.storage());
    const ViewPath path(window, tensor);
    if (path.is_absolute() || tracer_.inputs.exactness == Exactness::Places) {
      tracer_.tape.note_addressed(tensor);
      return add([root, spec = tensor.spec()](const Ingredients& given) { return window_on(given.made[root], spec); });
    }
    if (path.steps().empty()) return root;
    return add([root, path](const Ingredients& given) {
      const NoGradGuard no_grad;
      Tensor view = given.made[root];
      for (const ViewStep* step : path.steps()) view = step->take(view);
      return view;
    });
  }

  // Some tensor on that storage, and its window in the trace.
  std::pair<std::size_t, TensorSpec> root_on(Storage* storage) {
    if (const auto found = roots_.find(storage); found != roots_.end()) return found->second;
    std::pair<std::size_t, TensorSpec> root;
    if (const Tracer::Feed* feed = tracer_.feed_of(storage)) {
      root = {take_input(feed->input), tracer_.twins[feed->input].tensor.spec()};
    } else if (const Tracer::Preserved* preserved = tracer_.preserved_as(storage)) {
      const auto step = [take = repeat(*preserved),
                         from = elements_of(preserved->arguments[0].to<Tensor>())](const Ingredients& given) {
        const NoGradGuard no_grad;
        return take(given.made[from]);
      };
      root = {add(step), preserved->result.spec()};
    } else {
      const functionalization::Held held = functionalization::held_by(*storage);
      root = {add([i = recipe_.roots.size()](const Ingredients& given) { return given.outputs[i]; }), held.root};
      recipe_.roots.push_back(make_tensor(storage->device(), Ref<Storage>::share(storage), held.root));
      if (held.addressed) tracer_.tape.note_addressed(recipe_.roots.back());
    }
    return roots_[storage] = root;
  }

  Recipe& recipe_;
  Tracer& tracer_;
  std::unordered_set<const autograd::Node*> feeding_;  // The histories of what results were computed from.
  std::unordered_map<const Storage*, int> uses_;
  std::unordered_map<const TensorImpl*, std::size_t> rebuilt_;
  std::unordered_map<const Storage*, std::pair<std::size_t, TensorSpec>> roots_;
};

Recipe::Recipe(Tracer& tracer, TensorList results) {
  Writer writer(*this, tracer, results);
  for (const Tensor& result : results) results_.push_back(writer.rebuild(result));
}

std::vector<Tensor> Recipe::follow(TensorList inputs, TensorList outputs, autograd::Node* node) const {
  Ingredients given{inputs, outputs, node};
  given.made.reserve(steps_.size());
  for (const auto& step : steps_) given.made.push_back(step(given));
  std::vector<Tensor> results;
  results.reserve(results_.size());
  for (const std::size_t step : results_) results.push_back(given.made[step]);
  return results;
}

}  // namespace shunt::capture
