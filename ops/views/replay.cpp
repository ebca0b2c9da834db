#include <unordered_map>

#include <shunt/ops/autograd/history.h>
#include <shunt/ops/autograd/view_nodes.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/views/inplace_or_view.h>
#include <shunt/ops/views/replay.h>
#include <shunt/ops/views/view_path.h>

namespace shunt {
namespace {

void check_like(const Tensor& tensor, const TensorSpec& spec, std::string_view what) {
  if (tensor.geometry().sizes == spec.geometry.sizes) return;
  fail("{}: expected a tensor of sizes {}, but got {}", what, spec.geometry.sizes, tensor.sizes());
}

class Twins {
 public:
  const Tensor& of(const Tensor& tensor) {
    Tensor& twin = made_[tensor.impl()];
    if (twin.defined() || !tensor.defined()) return twin;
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
  return [path = ViewPath(base_of(view).spec(), view)](const Tensor& base) {
    check_like(base, path.root(), "view_function");
    if (path.is_absolute()) return window_beside(base, path.root().geometry, path.view().geometry);
    Tensor replayed = path.steps().empty() ? base.alias() : base;
    for (const ViewStep* step : path.steps()) replayed = step->take(replayed);
    return replayed;
  };
}

std::function<Tensor(const Tensor&)> reverse_view_function(const Tensor& view) {
  return [path = ViewPath(base_of(view).spec(), view)](const Tensor& like) {
    check_like(like, path.view(), "reverse_view_function");
    return path.invert({}, like.alias(), InverseReturnMode::AlwaysView);
  };
}

std::vector<Tensor> to_meta(TensorList tensors) {
  Twins twins;
  std::vector<Tensor> all;
  for (const Tensor& tensor : tensors) all.push_back(twins.of(tensor));
  return all;
}

}  // namespace shunt
