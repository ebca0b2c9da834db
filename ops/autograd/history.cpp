#include <mutex>

#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/autograd/stand_ins.h>
#include <shunt/ops/autograd/view_nodes.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/empty_strided.h>
#include <shunt/ops/nested/handle.h>

namespace shunt {
namespace autograd {
namespace {

// Where the graph begins. It holds the gradient, so that it need not refer to its tensor.
class Leaf final : public Node {
 public:
  explicit Leaf(const TensorBase& tensor)
      : geometry_(Geometry::dense(tensor.sizes(), tensor.geometry().stride_order())) {}

  void backward(std::span<Tensor> gradients, Backflow& /*inputs*/) override {
    Tensor& arrived = gradients[0];
    if (reshaped) fail("backward: a leaf's sizes or strides were changed in place after it was used");
    if (frozen) return;
    if (components) arrived = as_nested_gradient(arrived, *components);
    const std::scoped_lock lock(mutex_);
    if (GradMode::is_enabled() || (components && !gradient.defined())) {
      gradient = gradient.defined() ? gradient + arrived : arrived.clone();
    } else if (gradient.defined()) {
      gradient.add_(arrived.is_alias_of(gradient) ? arrived.clone() : arrived);
    } else if (is_exclusive(arrived) && arrived.geometry().same_places(geometry_)) {
      gradient = arrived.is_view() ? arrived.detach() : std::move(arrived);
    } else {
      // Laid out as the leaf is, so that an optimizer's loops run over both in step.
      gradient = empty_strided(geometry_.sizes, geometry_.strides, arrived.options()).copy_(arrived);
    }
  }
  bool is_leaf() const override { return true; }

  Tensor gradient;
  nested::Components::Shared components;  // Of the nested tensor whose buffer this is the leaf of.
  bool frozen = false;                    // It needs no gradients at present, but keeps what it has.
  bool reshaped = false;                  // Another node has taken its place.

 private:
  Geometry geometry_;
  std::mutex mutex_;
};

Leaf* leaf_of(const TensorImpl& impl) {
  auto* node = static_cast<Node*>(impl.history.get());
  return node != nullptr && node->is_leaf() ? static_cast<Leaf*>(node) : nullptr;
}

bool is_trained_leaf(const TensorImpl& impl) { return leaf_of(impl) != nullptr && impl.keys.has(Layer::Autograd); }

// What holds a tensor's `grad()`, if anything does.
Leaf* gradient_holder(const Tensor& tensor) {
  StandIns* stand_ins = StandIns::current();
  return leaf_of(*nested::dense_of(stand_ins != nullptr ? stand_ins->with_gradient(tensor) : tensor).impl());
}

// After a tensor's own history has become the node that wrote to it.
void follow_write(const TensorBase& tensor) {
  TensorImpl& impl = *tensor.impl();
  if (!tensor.is_view()) {
    ++impl.history_epoch;
    return;
  }
  const TensorBase base = root_of(tensor);
  const Edge written{Ref<Node>::share(static_cast<Node*>(impl.history.get())), impl.output};
  make_write_node(ViewPath(base.spec(), tensor), gradient_edge(base), written)->add_output(base);
  // The view is now stale too, and takes its history from the base like every other.
  ++base.impl()->history_epoch;
}

}  // namespace

void refresh_view_history(const TensorBase& view) {
  static std::mutex mutex;  // Threads may read one view at the same time.
  const std::scoped_lock lock(mutex);
  TensorImpl& impl = *view.impl();
  const std::uint32_t epoch = impl.root->history_epoch;
  if (impl.history_epoch == epoch) return;
  const TensorBase base = root_of(view);
  if (Edge edge = gradient_edge(base)) make_view_node(ViewPath(base.spec(), view), std::move(edge))->add_output(view);
  impl.history_epoch.store(epoch, std::memory_order_release);
}

void check_writable(const TensorBase& tensor, bool with_gradients) {
  const TensorImpl& impl = *tensor.impl();
  if (is_trained_leaf(*impl.root)) {
    fail("cannot write to {} that needs gradients while they are recorded; use a NoGradGuard, or write to a clone",
         tensor.is_view() ? "a view of a leaf" : "a leaf");
  }
  if (!impl.follows_base && (with_gradients || impl.root->keys.has(Layer::Autograd))) {
    fail("this view was taken while gradients were off and is written while they are on; do both in one mode");
  }
}

void record_write(const TensorBase& tensor, Node& writer) {
  writer.add_output(tensor);
  follow_write(nested::dense_of(tensor));
}

void follow_reshaping(const Tensor& tensor, const Edge& before, const ViewPath& path) {
  Leaf* leaf = leaf_of(*tensor.impl());
  if (leaf == nullptr) return make_view_node(path, before)->add_output(tensor);
  leaf->reshaped = true;
  // Only possible while gradients are off. It stays a leaf, and its gradient takes the new shape with it.
  const Ref<Leaf> reshaped = make_ref<Leaf>(tensor);
  if (leaf->gradient.defined() && !path.is_absolute()) reshaped->gradient = path.replay(leaf->gradient).detach();
  reshaped->add_output(tensor);
  ++tensor.impl()->history_epoch;
}

}  // namespace autograd

bool Tensor::requires_grad() const {
  const Tensor& self = autograd::stand_in(*this);
  return (self.impl()->follows_base ? self.keys() : self.impl()->keys).has(Layer::Autograd);
}

bool Tensor::is_leaf() const {
  return !requires_grad() || autograd::is_trained_leaf(*nested::dense_of(autograd::stand_in(*this)).impl());
}

Tensor& Tensor::requires_grad_(bool needed) const {
  if (!defined()) fail("requires_grad_: the tensor is undefined");
  if (needed == requires_grad()) return written();
  if (const Tensor& traced = autograd::stand_in(*this); !traced.is_same(*this)) return traced.requires_grad_(needed);
  TensorImpl& self = *impl();
  if (is_nested()) {
    const Tensor& buffer = nested::buffer_of(*this).requires_grad_(needed);
    autograd::leaf_of(*buffer.impl())->components = nested::shared(nested::components_of(*this));
    self.root = buffer.impl();
    self.base = {};
    self.follows_base = true;
    return written();
  }
  if (!needed) {
    if (!is_leaf()) fail("requires_grad_: only a leaf can stop needing gradients; use detach()");
    autograd::leaf_of(self)->frozen = true;
    self.keys = self.keys - Layer::Autograd;
    return written();
  }
  if (!is_floating_point()) fail("requires_grad_: only floating tensors have gradients, but this is {}", dtype());
  // A leaf is nobody's view: its gradient ends here.
  self.root = &self;
  self.base = {};
  self.follows_base = true;
  autograd::Leaf* leaf = autograd::leaf_of(self);
  if (leaf != nullptr && leaf->outputs()[0].sizes == geometry().sizes) {
    leaf->frozen = false;
    leaf->attach(*this, 0);
  } else {
    make_ref<autograd::Leaf>(*this)->add_output(*this);
  }
  ++self.history_epoch;
  return written();
}

const Tensor& Tensor::grad() const {
  static const Tensor none;
  const auto* leaf = autograd::gradient_holder(*this);
  return leaf != nullptr ? leaf->gradient : none;
}

Tensor& Tensor::mutable_grad() const {
  auto* leaf = autograd::gradient_holder(*this);
  if (leaf == nullptr) fail("mutable_grad: only a leaf that needs gradients has one");
  return leaf->gradient;
}

unsigned Tensor::add_hook(std::function<Tensor(const Tensor&)> hook) const {
  const autograd::Edge edge = autograd::gradient_edge(nested::dense_of(autograd::stand_in(*this)));
  if (!edge) fail("register_hook: the tensor does not need gradients");
  if (edge.node->is_bypassed) autograd::fail_hidden_gradient();
  if (is_nested()) {
    hook = [hook, components = nested::shared(nested::components_of(*this))](const Tensor& of_buffer) {
      const Tensor changed = hook(autograd::as_nested_gradient(of_buffer, *components));
      return changed.defined() ? autograd::as_buffer_gradient(changed, *components, of_buffer.numel()) : changed;
    };
  }
  edge.node->hooks.push_back({edge.output, std::move(hook)});
  return edge.node->hooks.size() - 1;
}

void Tensor::remove_hook(unsigned number) const {
  const autograd::Edge edge = autograd::gradient_edge(nested::dense_of(autograd::stand_in(*this)));
  if (!edge || number >= edge.node->hooks.size()) fail("remove_hook: the tensor has no hook {}", number);
  edge.node->hooks[number].function = nullptr;
}

}  // namespace shunt
