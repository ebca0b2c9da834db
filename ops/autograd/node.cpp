#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/node.h>

namespace shunt {

constinit thread_local bool InferenceMode::active = false;

namespace autograd {
namespace {

// While a thread is freeing nodes: those that it has yet to let go of.
constinit thread_local pool::Vector<Ref<Node>>* pending = nullptr;

}  // namespace

Node::~Node() {
  pool::Vector<Ref<Node>> mine;
  const bool outermost = pending == nullptr;
  if (outermost) pending = &mine;
  for (Edge& edge : edges_) {
    // Only a node that has nodes behind it could go on recursing.
    if (edge && !edge.node->edges_.empty()) pending->push_back(std::move(edge.node));
  }
  if (!outermost) return;
  while (!mine.empty()) {
    const Ref<Node> next = std::move(mine.back());
    mine.pop_back();
  }
  pending = nullptr;
}

bool is_exclusive(const Tensor& tensor) {
  const TensorImpl& impl = *tensor.impl();
  // A temporary's view is as good as the temporary.
  const bool alone = impl.base ? impl.base->unique() && impl.storage->owners() == 2 : impl.storage->unique();
  return alone && impl.unique() && !tensor.keys().has(Layer::Autograd) &&
         static_cast<std::size_t>(tensor.nbytes()) == impl.storage->nbytes() &&
         (impl.contiguous || tensor.geometry().is_dense());
}

}  // namespace autograd
}  // namespace shunt
