#include <algorithm>

#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/nested_nodes.h>
#include <shunt/ops/autograd/node.h>
#include <shunt/ops/zeros.h>

namespace shunt {

constinit thread_local bool InferenceMode::active = false;

namespace autograd {

void Node::destroy() const noexcept {
  static constinit thread_local const Node* waiting = nullptr;
  static constinit thread_local bool freeing = false;
  next_to_free_ = std::exchange(waiting, this);
  if (std::exchange(freeing, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next_to_free_);
  freeing = false;
}

Tensor Node::Output::zeros() const {
  if (!components) return shunt::zeros(sizes, options());
  return nested::nest(shunt::zeros(components->total(components->dim()), options()), components->contiguous());
}

void Node::attach_nested(const TensorBase& tensor, std::uint32_t output) {
  make_nesting_node(tensor, {Ref<Node>::share(this), output})->attach(nested::buffer_of(tensor), 0);
}

std::unordered_set<const Node*> nodes_behind(std::span<const Edge> edges) {
  std::unordered_set<const Node*> found;
  for (std::vector<std::span<const Edge>> open{edges}; !open.empty();) {
    const std::span<const Edge> next = open.back();
    open.pop_back();
    for (const Edge& edge : next) {
      if (edge && found.insert(edge.node.get()).second) open.emplace_back(edge.node->edges());
    }
  }
  return found;
}

bool is_exclusive(const Tensor& tensor) {
  if (tensor.is_nested()) return false;
  const TensorImpl& impl = *tensor.impl();
  // A temporary's view is as good as the temporary.
  const bool alone = impl.base ? impl.base->unique() && impl.storage->owners() == 2 : impl.storage->unique();
  return alone && impl.unique() && !tensor.keys().has(Layer::Autograd) &&
         static_cast<std::size_t>(tensor.nbytes()) == impl.storage->nbytes() &&
         (impl.contiguous || tensor.geometry().is_dense());
}

bool Node::has_hooks() const {
  return std::ranges::any_of(hooks, [](const Hook& hook) { return static_cast<bool>(hook.function); });
}

void fail_hidden_gradient() {
  unsupported(
      "a compiled function computed other results from this one, and does not show the gradient that they send to it");
}

}  // namespace autograd
}  // namespace shunt
