#include <algorithm>
#include <unordered_set>

#include <shunt/graph/capture/escapes.h>
#include <shunt/ops/autograd/history.h>

namespace shunt::capture {
namespace {

// The handles that a trace holds, and their histories.
struct Known {
  void add(const TensorBase& tensor) {
    if (!tensor.defined() || !handles.insert(tensor.impl()).second) return;
    if (const autograd::Edge edge = autograd::gradient_edge(nested::dense_of(tensor))) edges.push_back(edge);
    if (tensor.is_nested()) add(nested::buffer_of(tensor));
    if (tensor.impl()->base) add(TensorBase(tensor.impl()->base));
  }

  std::unordered_set<const TensorImpl*> handles;
  std::vector<autograd::Edge> edges;
};

}  // namespace

void check_nothing_escaped(Tracer& tracer, TensorList returned) {
  std::vector<Tensor> made = std::exchange(tracer.made, {});
  Known known;
  std::unordered_set<const autograd::Node*> of_inputs;
  for (const Tracer::Twin& twin : tracer.twins) {
    known.add(twin.tensor);
    of_inputs.insert(autograd::gradient_edge(twin.original).node.get());
    if (twin.tensor.defined()) known.add(twin.tensor.grad());
  }
  for (const Tensor& tensor : returned) known.add(tensor);
  for (const Tracer::Preserved& preserved : tracer.preserved) {
    known.add(preserved.arguments[0].to<Tensor>());
    known.add(preserved.result);
  }
  // A hook, and a leaf that the function made, may rightly hold any tensor.
  const auto may_hold = [&](const autograd::Node* node) {
    return node->has_hooks() || (node->is_leaf() && !of_inputs.contains(node));
  };
  if (std::ranges::any_of(autograd::nodes_behind(known.edges), may_hold)) return;

  std::vector<Tensor> others;
  for (Tensor& tensor : made) {
    if (tensor.defined() && known.handles.insert(tensor.impl()).second) others.push_back(std::move(tensor));
  }
  made.clear();
  // A view lets go of its base before that is looked at.
  for (; !others.empty(); others.pop_back()) {
    if (others.back().impl()->unique()) continue;
    unsupported(
        "a compiled function cannot keep {}, which it made; return it, or make it before the call and change it in "
        "place",
        summary(others.back()));
  }
}

}  // namespace shunt::capture
