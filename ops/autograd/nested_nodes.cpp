#include <shunt/ops/autograd/history.h>
#include <shunt/ops/autograd/nested_nodes.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/zeros.h>

namespace shunt::autograd {
namespace {

class Unnesting final : public Node {
 public:
  void backward(std::span<Tensor> gradients, Backflow& inputs) override {
    const Output& buffer = edges()[0].node->outputs()[edges()[0].output];
    inputs.add(0, as_buffer_gradient(gradients[0], *outputs()[0].components, buffer.sizes[0]));
  }
};

class Nesting final : public Node {
 public:
  void backward(std::span<Tensor> gradients, Backflow& inputs) override {
    inputs.add(0, as_nested_gradient(gradients[0], *edges()[0].node->outputs()[edges()[0].output].components));
  }
};

}  // namespace

Edge nested_gradient_edge(const TensorBase& nested) {
  Edge buffer = gradient_edge(nested::buffer_of(nested));
  if (!buffer) return {};
  Ref<Node> node = make_ref<Unnesting>();
  node->add_edge(std::move(buffer));
  node->describe_output(nested);
  return {std::move(node)};
}

Ref<Node> make_nesting_node(const TensorBase& nested, Edge edge) {
  Ref<Node> node = make_ref<Nesting>();
  node->add_edge(std::move(edge));
  node->describe_output(nested::buffer_of(nested));
  return node;
}

Tensor as_nested_gradient(const Tensor& of_buffer, const nested::Components& components) {
  return nested::adopt(of_buffer.contiguous(), nested::shared(components));
}

Tensor as_buffer_gradient(const Tensor& gradient, const nested::Components& wanted, int64_t buffer_size) {
  Tensor fitted = gradient;
  // A formula may give it in the sizes that the tensor was broadcast to.
  while (fitted.is_nested() && fitted.dim() > wanted.dim() + 1) fitted = fitted.sum(1);
  Dims broadcast;
  for (int64_t d = 1; fitted.dim() == wanted.dim() + 1 && d < fitted.dim(); ++d) {
    if (wanted.pattern()[d - 1] == 1 && fitted.sizes()[d] != 1) broadcast.push_back(d);
  }
  if (!broadcast.empty()) fitted = fitted.sum(broadcast, true);
  if (fitted.is_nested() && fitted.numel() == buffer_size && wanted.is_dense() &&
      nested::components_of(fitted).is_dense() && nested::components_of(fitted).has_layout_of(wanted)) {
    return nested::flat(fitted);
  }
  const Tensor nested = nested::nest(zeros(buffer_size, fitted.options()), nested::shared(wanted));
  return nested::buffer_of(nested.copy_(fitted));
}

}  // namespace shunt::autograd
