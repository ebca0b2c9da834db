// A tensor's place in the graph, and how writes change it.
#pragma once

#include <shunt/ops/autograd/nested_nodes.h>
#include <shunt/ops/autograd/node.h>
#include <shunt/ops/views/view_path.h>

namespace shunt::autograd {

void refresh_view_history(const TensorBase& view);

// The history of a view is derived from its base's anew whenever that has changed.
inline Edge gradient_edge(const TensorBase& tensor) {
  if (tensor.is_nested()) return nested_gradient_edge(tensor);
  const TensorImpl& impl = *tensor.impl();
  if (impl.follows_base && impl.history_epoch.load(std::memory_order_acquire) != impl.root->history_epoch) {
    refresh_view_history(tensor);
  }
  if (!impl.keys.has(Layer::Autograd)) return {};
  return {Ref<Node>::share(static_cast<Node*>(impl.history.get())), impl.output};
}

// Refuses a write that gradients could not follow. `with_gradients` says whether what is written needs them.
void check_writable(const TensorBase& tensor, bool with_gradients);

// Makes a node the history of a tensor that it wrote to, and through a view of the written part of the base.
void record_write(const TensorBase& tensor, Node& writer);

// After an in-place view operator such as `transpose_`.
void follow_reshaping(const Tensor& tensor, const Edge& before, const ViewPath& path);

}  // namespace shunt::autograd
