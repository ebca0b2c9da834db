#include <algorithm>

#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/autograd/view_nodes.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/empty.h>
#include <shunt/ops/zeros.h>

namespace shunt::autograd {
namespace {

void add_through(const Tensor& window, const Tensor& values) {
  for_each_disjoint_part(window, values, [](const Tensor& part, const Tensor& added) { part.add_(added); });
}

// A storage of zeros with the path's root and view on it, just as they lay on the real one.
struct Replica {
  Replica(const ViewPath& path, TensorOptions options) {
    Geometry from = path.root().geometry;
    Geometry to = path.view().geometry;
    const int64_t first = std::min(from.offset, to.offset);
    from.offset -= first;
    to.offset -= first;
    const Tensor storage = zeros(std::max(from.extent(), to.extent()), options);
    root = storage.as_strided(from.sizes, from.strides, from.offset);
    view = path.is_absolute() || overlaps_itself(from) ? storage.as_strided(to.sizes, to.strides, to.offset)
                                                       : path.replay(root);
  }

  Tensor root;
  Tensor view;
};

// Elements in one place are one variable, so they share its gradient evenly.
Tensor shared_evenly(const Tensor& gradient, Geometry window) {
  if (!overlaps_itself(window)) return gradient;
  window.offset = 0;
  const Tensor counts =
      zeros(window.extent(), gradient.options().dtype(kFloat)).as_strided(window.sizes, window.strides);
  add_through(counts, zeros({}, counts.options()).fill_(1).expand(window.sizes));
  return gradient / counts;
}

// One step takes the same elements whatever the strides, so it can be replayed on any tensor.
bool is_one_step(const ViewPath& path) { return path.steps().size() == 1; }

class ViewNode final : public Node {
 public:
  explicit ViewNode(ViewPath path) : path_(std::move(path)) {}

  void backward(std::span<Tensor> gradients, Backflow& inputs) override {
    Tensor gradient = std::move(gradients[0]);
    if (!is_one_step(path_)) {
      const Replica replica(path_, gradient.options());
      add_through(replica.view, gradient);
      return inputs.add(0, shared_evenly(replica.root, path_.root().geometry));
    }
    const ViewStep& step = *path_.steps()[0];
    Geometry selection = step.selection();
    Dims repeated;
    for (int64_t dim = 0; dim < selection.dim(); ++dim) {
      if (selection.strides[dim] != 0 || selection.sizes[dim] == 1) continue;
      repeated.push_back(dim);
      selection.sizes[dim] = 1;
    }
    if (!repeated.empty()) gradient = gradient.sum(repeated, true);
    const IntArrayRef sizes = step.input().geometry.sizes;
    if (selection.numel() == step.input().geometry.numel() && selection.is_dense()) {
      return inputs.add(0, undo_rearrangement(gradient, selection, sizes, false));
    }
    // Adding to a part of the sum keeps the gradients of many small views of one tensor linear in cost.
    Tensor window = step.apply(inputs.sum(0));
    for (const int64_t dim : repeated) window = window.slice(dim, 0, 1);
    if (window.numel() > 0) add_through(window, gradient);
  }

 private:
  ViewPath path_;
};

class WriteNode final : public Node {
 public:
  explicit WriteNode(ViewPath path) : path_(std::move(path)) {}

  void backward(std::span<Tensor> gradients, Backflow& inputs) override {
    Tensor root = std::move(gradients[0]);
    Tensor window;
    const Geometry& geometry = path_.root().geometry;
    const bool replicated = path_.is_absolute() || (path_.steps().size() > 1 && root.strides() != geometry.strides);
    if (replicated) {
      Replica replica(path_, root.options());
      add_through(replica.root, root);
      root = std::move(replica.root);
      window = std::move(replica.view);
    } else {
      if (!is_exclusive(root) || (is_one_step(path_) && root.geometry() != Geometry::contiguous(root.sizes())))
        root = private_copy(root);
      window = path_.replay(root);
    }
    // Where the view overlaps itself, the last write to a place is the one that counts.
    const auto move_out = [](const Tensor& part, const Tensor& taken) {
      taken.copy_(part);
      part.zero_();
    };
    Tensor written = empty(window.sizes(), window.options());
    for_each_disjoint_part(window, written, move_out, true);
    window = Tensor();
    inputs.add(1, std::move(written));
    inputs.add(0, replicated ? shared_evenly(root, geometry) : std::move(root));
  }

 private:
  Tensor private_copy(const Tensor& root) const {
    if (path_.steps().size() <= 1) return root.clone(MemoryFormat::Contiguous);
    return Replica(path_, root.options()).root.copy_(root);
  }

  ViewPath path_;
};

// Whether each place of `window` is one of `outer`'s, as far as a glance can tell.
bool lies_within(const Geometry& window, const Geometry& outer) {
  return outer.is_dense() && window.offset >= outer.offset && window.extent() <= outer.extent();
}

}  // namespace

Ref<Node> make_view_node(ViewPath path, Edge root) {
  Ref<Node> node = make_ref<ViewNode>(std::move(path));
  node->add_edge(std::move(root));
  return node;
}

Ref<Node> make_write_node(ViewPath path, Edge root_before, Edge written) {
  Ref<Node> node = make_ref<WriteNode>(std::move(path));
  node->add_edge(std::move(root_before));
  node->add_edge(std::move(written));
  return node;
}

void record_view(const Tensor& result, const Tensor& source, const ViewStep& step) {
  Edge edge = gradient_edge(source);
  if (!edge) return;
  ViewPath path(step);
  // `as_strided` can reach elements of the base that its input lacks. Their gradients must not be lost.
  if (path.is_absolute() && source.is_view() && !lies_within(path.view().geometry, source.geometry())) {
    const Tensor base = root_of(source);
    if (Edge to_base = gradient_edge(base)) {
      edge = std::move(to_base);
      path = ViewPath(base.spec(), path.view());
    }
  }
  make_view_node(std::move(path), std::move(edge))->add_output(result);
}

void record_scatter(const Tensor& result, const Tensor& self, const Tensor& source, ViewPath path) {
  Edge before = gradient_edge(self);
  Edge written = gradient_edge(source);
  if (!result.is_floating_point() || (!before && !written)) return;
  make_write_node(std::move(path), std::move(before), std::move(written))->add_output(result);
}

}  // namespace shunt::autograd
