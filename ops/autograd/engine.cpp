#include <algorithm>
#include <functional>
#include <queue>

#include <boost/unordered/unordered_flat_map.hpp>

#include <shunt/ops/autograd/engine.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/autograd/stand_ins.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/ones.h>
#include <shunt/ops/zeros.h>

namespace shunt {
namespace autograd {
namespace {

template <class T>
using NodeMap = boost::unordered_flat_map<const Node*, T, boost::hash<const Node*>, std::equal_to<>,
                                          pool::Allocator<std::pair<const Node* const, T>>>;

bool fits(const Tensor& gradient, const nested::Components& components) {
  return gradient.is_nested() && nested::components_of(gradient).has_sizes_of(components);
}

// Which nodes matter to `grad`.
class Relevance {
 public:
  Relevance(std::span<const Edge> roots, std::span<const Edge> wanted) {
    pool::Vector<const Node*> nodes;
    const auto visit = [&](const Edge& edge) {
      if (edge && flags_.try_emplace(edge.node.get()).second) nodes.push_back(edge.node.get());
    };
    std::ranges::for_each(roots, visit);
    for (std::size_t next = 0; next < nodes.size();) std::ranges::for_each(nodes[next++]->edges(), visit);
    for (std::size_t i = 0; i < wanted.size(); ++i) flags_[wanted[i].node.get()].wanted.push_back(i);
    std::ranges::sort(nodes, {}, &Node::depth);
    for (const Node* node : nodes) {
      const bool leads_on =
          std::ranges::any_of(node->edges(), [&](const Edge& edge) { return edge && matters(*edge.node); });
      flags_.at(node).must_run = leads_on;
    }
  }

  bool matters(const Node& node) const { return must_run(node) || !wanted_at(node).empty(); }
  bool must_run(const Node& node) const { return flags_.at(&node).must_run; }
  const pool::Vector<std::size_t>& wanted_at(const Node& node) const { return flags_.at(&node).wanted; }

 private:
  struct Flags {
    bool must_run = false;
    pool::Vector<std::size_t> wanted;
  };
  NodeMap<Flags> flags_;
};

class Engine final : Backflow {
 public:
  Engine(const Relevance* relevance, bool retain) : relevance_(relevance), retain_(retain) {}

  void send(const Edge& edge, Tensor gradient) {
    if (!gradient.defined() || !matters(edge)) return;
    const Node::Output& output = edge.node->outputs()[edge.output];
    if (!output.components && (gradient.geometry().sizes != output.sizes || gradient.is_nested()))
      gradient = gradient.sum_to_size(output.sizes);
    if (output.components && !fits(gradient, *output.components)) [[unlikely]] {
      const int64_t size = output.components->total(output.components->dim());
      const auto packed = output.components->contiguous();
      gradient = as_nested_gradient(as_buffer_gradient(gradient, *packed, size), *packed);
    }
    if (gradient.dtype() != output.dtype || gradient.device() != output.device)
      gradient = gradient.to(output.options());
    Tensor& sum = slot(edge);
    if (!sum.defined()) {
      sum = std::move(gradient);
    } else if (may_overwrite(sum)) {
      sum.add_(gradient);
    } else {
      sum = may_overwrite(gradient) ? gradient.add_(sum) : sum + gradient;
    }
  }

  // `arrive` sees each node's gradients once they are complete.
  template <class Arrive>
  void run(const Arrive& arrive) {
    pool::Vector<Tensor> gradients;
    while (!ready_.empty()) {
      const Pending next = ready_.top();
      ready_.pop();
      current_ = next.node;
      first_slot_.erase(current_);
      const auto first = std::make_move_iterator(sums_.begin() + static_cast<std::ptrdiff_t>(next.first_slot));
      gradients.assign(first, first + std::ssize(current_->outputs()));
      run_hooks(gradients);
      arrive(*current_, gradients);
      if (relevance_ != nullptr && !relevance_->must_run(*current_)) continue;
      current_->backward(gradients, *this);
      if (!retain_) current_->release_saved();
    }
  }

 private:
  // Of two at one depth, the one that was reached first runs first, so sums have the same order in every run.
  struct Pending {
    bool operator<(const Pending& other) const {
      return depth != other.depth ? depth < other.depth : first_slot > other.first_slot;
    }

    std::uint64_t depth;
    std::size_t first_slot;
    Node* node;
  };

  static bool may_overwrite(const Tensor& tensor) { return !GradMode::is_enabled() && is_exclusive(tensor); }
  bool matters(const Edge& edge) const { return edge && (relevance_ == nullptr || relevance_->matters(*edge.node)); }

  void run_hooks(std::span<Tensor> gradients) const {
    // NOLINTNEXTLINE(modernize-loop-convert): a hook may add another.
    for (std::size_t i = 0; i < current_->hooks.size(); ++i) {
      const Node::Hook hook = current_->hooks[i];
      Tensor& gradient = gradients[hook.output];
      if (hook.function) current_->check_observed(hook.output, gradients);
      if (!hook.function || !gradient.defined()) continue;
      Tensor changed = hook.function(gradient);
      if (!changed.defined()) continue;
      if (summary(changed) != summary(gradient))
        fail("backward: a hook turned a gradient {} into {}", summary(gradient), summary(changed));
      gradient = std::move(changed);
    }
  }

  Tensor& slot(const Edge& edge) {
    const auto [entry, fresh] = first_slot_.try_emplace(edge.node.get(), sums_.size());
    if (fresh) {
      ready_.push({edge.node->depth(), sums_.size(), edge.node.get()});
      sums_.resize(sums_.size() + edge.node->outputs().size());
    }
    return sums_[entry->second + edge.output];
  }

  bool needs(std::size_t input) const override { return matters(current_->edges()[input]); }
  void add(std::size_t input, Tensor gradient) override { send(current_->edges()[input], std::move(gradient)); }

  const Tensor& sum(std::size_t input) override {
    const Edge& edge = current_->edges()[input];
    Tensor& sum = slot(edge);
    if (!sum.defined()) {
      const Node::Output& output = edge.node->outputs()[edge.output];
      sum = zeros(output.sizes, output.options());
    } else if (!may_overwrite(sum) || !sum.is_contiguous()) {
      sum = sum.clone(MemoryFormat::Contiguous);
    }
    return sum;
  }

  const Relevance* relevance_;  // Null if every node matters.
  bool retain_;
  Node* current_ = nullptr;
  NodeMap<std::size_t> first_slot_;
  pool::Vector<Tensor> sums_;
  std::priority_queue<Pending, pool::Vector<Pending>> ready_;
};

// With `of_buffers`, a nested tensor's is that of its buffer, which every gradient passes through.
pool::Vector<Edge> edges_of(TensorList tensors, std::string_view noun, bool of_buffers = false) {
  pool::Vector<Edge> edges;
  for (const Tensor& tensor : tensors) {
    const Tensor& own = stand_in(tensor);
    if (edges.emplace_back(gradient_edge(of_buffers ? nested::dense_of(own) : own))) continue;
    fail(
        "backward: {} {}, {}, does not need gradients; was it computed under a NoGradGuard, or from no tensor with "
        "requires_grad_()?",
        noun, edges.size() - 1, summary(tensor));
  }
  return edges;
}

void seed(Engine& engine, std::span<const Edge> roots, TensorList outputs, TensorList gradients) {
  if (!gradients.empty() && gradients.size() != outputs.size()) {
    fail("backward: got {} gradients for {} outputs", gradients.size(), outputs.size());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const bool given = !gradients.empty() && gradients[i].defined();
    if (!given && outputs[i].numel() != 1) {
      fail("backward: output {} has sizes {}, so its gradient must be given; or take its sum() first", i,
           outputs[i].sizes());
    }
    const Node::Output& output = roots[i].node->outputs()[roots[i].output];
    if (given && (output.components ? !fits(gradients[i], *output.components)
                                    : gradients[i].is_nested() || gradients[i].sizes() != outputs[i].sizes())) {
      fail("backward: output {} has sizes {}, but its gradient has {}", i, nested::describe_sizes(outputs[i]),
           nested::describe_sizes(gradients[i]));
    }
    if (given) {
      engine.send(roots[i], stand_in(gradients[i]));
    } else {
      engine.send(roots[i], output.components ? output.zeros() + 1 : ones(output.sizes, output.options()));
    }
  }
}

}  // namespace

void backward(TensorList outputs, TensorList grad_outputs, std::optional<bool> retain_graph, bool create_graph) {
  const pool::Vector<Edge> roots = edges_of(outputs, "output");
  if (StandIns* stand_ins = StandIns::current()) stand_ins->before_backward(roots, {});
  const AutoGradMode mode(create_graph);
  Engine engine(nullptr, retain_graph.value_or(create_graph));
  seed(engine, roots, outputs, grad_outputs);
  engine.run([](const Node& /*node*/, std::span<const Tensor> /*gradients*/) {});
}

std::vector<Tensor> grad(TensorList outputs, TensorList inputs, TensorList grad_outputs,
                         std::optional<bool> retain_graph, bool create_graph, bool allow_unused) {
  const pool::Vector<Edge> roots = edges_of(outputs, "output");
  const pool::Vector<Edge> wanted = edges_of(inputs, "input", true);
  if (std::ranges::any_of(wanted, [](const Edge& edge) { return edge.node->is_bypassed; })) fail_hidden_gradient();
  if (StandIns* stand_ins = wanted.empty() ? nullptr : StandIns::current()) stand_ins->before_backward(roots, wanted);
  const Relevance relevance(roots, wanted);
  const AutoGradMode mode(create_graph);
  Engine engine(&relevance, retain_graph.value_or(create_graph));
  seed(engine, roots, outputs, grad_outputs);
  std::vector<Tensor> found(inputs.size());
  engine.run([&](const Node& node, std::span<const Tensor> gradients) {
    for (const std::size_t i : relevance.wanted_at(node)) {
      node.check_observed(wanted[i].output, gradients);
      found[i] = gradients[wanted[i].output];
    }
  });
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].defined() && inputs[i].is_nested())
      found[i] = as_nested_gradient(found[i], nested::components_of(inputs[i]));
    if (found[i].defined() || allow_unused) continue;
    fail("grad: the outputs do not depend on input {}; pass allow_unused if that is intended", i);
  }
  return found;
}

}  // namespace autograd

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph, bool create_graph) const {
  autograd::backward(*this, gradient, retain_graph, create_graph);
}

}  // namespace shunt
