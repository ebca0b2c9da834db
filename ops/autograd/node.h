// The graph that autograd records. Nodes own the nodes before them, and never a tensor with history, so it has no
// cycles, but through the gradient that `backward` with `create_graph` leaves in a leaf.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <unordered_set>

#include <shunt/dispatcher/base/ref.h>
#include <shunt/ops/nested/handle.h>

namespace shunt::autograd {

class Node;

// Where a tensor's gradient goes: to one result of a node, or nowhere.
struct Edge {
  explicit operator bool() const { return static_cast<bool>(node); }

  Ref<Node> node;
  std::uint32_t output = 0;
};

// What a node hands its inputs' gradients to. Inputs are numbered as the node's edges are.
class Backflow {
 public:
  virtual bool needs(std::size_t input) const = 0;
  // The gradient may have a shape that the input was broadcast to, and another dtype or device.
  virtual void add(std::size_t input, Tensor gradient) = 0;
  // The sum so far, contiguous and nobody else's, for adding to a part of it.
  virtual const Tensor& sum(std::size_t input) = 0;

 protected:
  ~Backflow() = default;
};

class Node : public RefCounted {
 public:
  struct Output {
    Output(const TensorBase& tensor) : sizes(tensor.sizes()), dtype(tensor.dtype()), device(tensor.device()) {
      if (tensor.is_nested()) components = nested::shared(nested::components_of(tensor));
    }
    TensorOptions options() const { return TensorOptions(dtype).device(device); }
    Tensor zeros() const;

    Dims sizes;
    ScalarType dtype;
    Device device;
    nested::Components::Shared components;  // Only of a nested tensor.
  };

  // Gets one gradient for each output, undefined where none arrived, and may consume them.
  virtual void backward(std::span<Tensor> gradients, Backflow& inputs) = 0;
  // Frees what was saved for `backward`.
  virtual void release_saved() {}
  // A hook or `grad` is about to look at one output's gradient. A node that hides a part of that refuses.
  virtual void check_observed(std::uint32_t /*output*/, std::span<const Tensor> /*gradients*/) const {}
  virtual bool is_leaf() const { return false; }

  // A hook sees the whole gradient of one output, and gives another in its place or an undefined tensor.
  struct Hook {
    std::uint32_t output;
    std::function<Tensor(const Tensor&)> function;  // Empty once it is removed.
  };
  pool::Vector<Hook> hooks;
  bool has_hooks() const;
  // A part of the gradient that eager would send here goes round it, through a compiled function.
  bool is_bypassed = false;

  const pool::Vector<Edge>& edges() const { return edges_; }
  const pool::Vector<Output>& outputs() const { return outputs_; }
  // Greater than that of every node before it, so running the deepest first is a topological order.
  std::uint64_t depth() const { return depth_; }

  void add_edge(Edge edge) {
    if (edge && edge.node->depth_ >= depth_) depth_ = edge.node->depth_ + 1;
    if (edges_.empty()) edges_.reserve(4);
    edges_.push_back(std::move(edge));
  }
  void describe_output(const TensorBase& tensor) { outputs_.emplace_back(tensor); }
  // Also makes this node the tensor's history.
  void add_output(const TensorBase& tensor) {
    describe_output(tensor);
    attach(tensor, static_cast<std::uint32_t>(outputs_.size() - 1));
  }
  void attach(const TensorBase& tensor, std::uint32_t output) {
    if (tensor.is_nested()) return attach_nested(tensor, output);
    TensorImpl& impl = *tensor.impl();
    impl.history = Ref<Node>::share(this);
    impl.output = output;
    if (!impl.keys.has(Layer::Autograd)) impl.keys |= Layer::Autograd;
  }

 private:
  void attach_nested(const TensorBase& tensor, std::uint32_t output);
  // Neither recurses nor allocates, however long the chain of nodes behind it.
  void destroy() const noexcept final;

  pool::Vector<Edge> edges_;
  pool::Vector<Output> outputs_;
  std::uint64_t depth_ = 0;
  mutable const Node* next_to_free_ = nullptr;
};

// Refuses to show a gradient that is not whole.
[[noreturn]] void fail_hidden_gradient();

// Those that the edges lead to, directly or not.
std::unordered_set<const Node*> nodes_behind(std::span<const Edge> edges);

// Whether nobody else can see this tensor's memory, so that backward may write to it.
bool is_exclusive(const Tensor& tensor);

}  // namespace shunt::autograd
