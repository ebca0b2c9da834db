// Where autograd meets a nested tensor itself. Its history is its buffer's, so these convert between a gradient that is
// nested, as formulas, hooks and users see it, and the dense one of the buffer.
#pragma once

#include <shunt/ops/autograd/node.h>

namespace shunt::autograd {

// What takes a nested gradient on to the buffer; nothing if that needs none.
Edge nested_gradient_edge(const TensorBase& nested);

// The history for a nested tensor's buffer, which hands a nested gradient to the edge.
Ref<Node> make_nesting_node(const TensorBase& nested, Edge edge);

// A buffer's gradient as the gradient of a nested tensor with those components, and the reverse.
Tensor as_nested_gradient(const Tensor& of_buffer, const nested::Components& components);
Tensor as_buffer_gradient(const Tensor& gradient, const nested::Components& wanted, int64_t buffer_size);

}  // namespace shunt::autograd
