#include <unordered_map>

#include <shunt/ops/autograd/history.h>
#include <shunt/ops/autograd/view_nodes.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/views/inplace_or_view.h>
#include <shunt/ops/views/replay.h>
#include <shunt/ops/views/view_path.h>

namespace shunt {
namespace {

using nested::dense_of;

// A tensor that a path begins or ends at: a dense one, or a nested one and so its buffer.
class End {
 public:
  explicit End(const Tensor& tensor) : sizes_(dense_of(tensor).sizes()) {
    if (tensor.is_nested()) components_ = nested::shared(nested::components_of(tensor));
  }

  const Tensor& checked(const Tensor& tensor, std::string_view what) const {
    if (!components_ && (tensor.is_nested() || tensor.geometry().sizes != sizes_))
      fail("{}: expected a tensor of sizes {}, but got {}", what, sizes_, tensor.sizes());
    if (components_ && !(tensor.is_nested() && components_->has_places_of(nested::components_of(tensor)) &&
                         dense_of(tensor).geometry().sizes == sizes_))
      fail("{}: expected a nested tensor that lies in its memory as the original did, but got {}", what,
           nested::describe_sizes(tensor));
    return dense_of(tensor);
  }

  Tensor made(Tensor dense, const Tensor& source) const {
    if (components_) dense = nested::nest(std::move(dense), components_);
    return source.is_nested() ? nested::as_view_of(source, std::move(dense)) : dense;
  }

 private:
  Dims sizes_;
  nested::Components::Shared components_;
};

class Twins {
 public:
  const Tensor& of(const Tensor& tensor) {
    Tensor& twin = made_[tensor.impl()];
    if (twin.defined() || !tensor.defined()) return twin;
    if (tensor.is_nested()) {
      const Tensor& buffer = of(nested::buffer_of(tensor));
      twin = nested::nest(buffer, nested::shared(nested::components_of(tensor)));
      if (tensor.is_view()) twin.impl()->base = Ref<TensorImpl>::share(of(base_of(tensor)).impl());
      // Its gradient is to be nested too.
      if (tensor.is_leaf() && tensor.requires_grad()) twin.requires_grad_(false).requires_grad_();
      return twin;
    }
    twin = on_meta_(tensor);
    twin.impl()->view_step = tensor.impl()->view_step;
    if (tensor.is_view()) {
      tie_to_base(twin, of(base_of(tensor)));
      twin.impl()->follows_base = tensor.impl()->follows_base;
      --twin.impl()->history_epoch;  // Stale, so that it takes its history from the base.
    } else if (tensor.is_leaf()) {
      twin.requires_grad_(tensor.requires_grad());
    } else {
      // One step of history stands for all of it.
      const Tensor leaf = twin_of(twin).requires_grad_();
      autograd::make_view_node(ViewPath(leaf.spec(), twin), autograd::gradient_edge(leaf))->add_output(twin);
    }
    return twin;
  }

 private:
  MetaTwins on_meta_;
  std::unordered_map<const TensorImpl*, Tensor> made_;
};

}  // namespace

Tensor base_of(const Tensor& tensor) { return tensor.is_view() ? Tensor(TensorBase(tensor.impl()->base)) : tensor; }

std::function<Tensor(const Tensor&)> view_function(const Tensor& view) {
  return [path = ViewPath(root_of(view).spec(), dense_of(view)), from = End(base_of(view)),
          to = End(view)](const Tensor& base) {
    const Tensor& root = from.checked(base, "view_function");
    if (path.is_absolute()) return to.made(window_beside(root, path.root().geometry, path.view().geometry), base);
    Tensor replayed = path.steps().empty() ? root.alias() : root;
    for (const ViewStep* step : path.steps()) replayed = step->take(replayed);
    return to.made(std::move(replayed), base);
  };
}

std::function<Tensor(const Tensor&)> reverse_view_function(const Tensor& view) {
  return [path = ViewPath(root_of(view).spec(), dense_of(view)), from = End(view),
          to = End(base_of(view))](const Tensor& like) {
    return to.made(path.invert({}, from.checked(like, "reverse_view_function").alias(), InverseReturnMode::AlwaysView),
                   like);
  };
}

std::vector<Tensor> to_meta(TensorList tensors) {
  Twins twins;
  std::vector<Tensor> all;
  for (const Tensor& tensor : tensors) all.push_back(twins.of(tensor));
  return all;
}

}  // namespace shunt
