// Losses that are made of other operators.
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/losses.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

Tensor reduced(const Tensor& losses, int64_t reduction) {
  check_reduction(reduction);
  if (reduction == Reduction::None) return losses;
  return reduction == Reduction::Sum ? losses.sum() : losses.mean();
}

int64_t class_dim(const Tensor& scores) { return scores.dim() == 1 ? 0 : 1; }

// The sum over the classes, each times its weight.
Tensor weighted_class_sum(const Tensor& scores, const std::optional<Tensor>& weight) {
  const int64_t dim = class_dim(scores);
  if (!given(weight)) return scores.sum(dim);
  if (weight->sizes() != scores.size(dim)) {
    fail("'weight' must have one element for each of the {} classes, but has sizes {}", scores.size(dim),
         weight->sizes());
  }
  Dims sizes = Dims::filled(scores.dim(), 1);
  sizes[dim] = scores.size(dim);
  return (scores * weight->view(sizes)).sum(dim);
}

Tensor with_probabilities(const Tensor& log_p, const Tensor& target, const std::optional<Tensor>& weight,
                          int64_t reduction, double smoothing) {
  const auto classes = static_cast<double>(log_p.size(class_dim(log_p)));
  const Tensor smoothed = smoothing > 0 ? (target * (1 - smoothing)) + (smoothing / classes) : target;
  return reduced(-weighted_class_sum(log_p * smoothed, weight), reduction);
}

// nll_loss_forward, with any dimensions after the classes as more of the batch.
std::tuple<Tensor, Tensor> nll_loss_of_any_rank(const Tensor& log_p, const Tensor& target,
                                                const std::optional<Tensor>& weight, int64_t reduction,
                                                int64_t ignore_index) {
  if (log_p.dim() <= 2) return nll_loss_forward(log_p, target, weight, reduction, ignore_index);
  Dims expected = log_p.sizes();
  expected.erase(1);
  if (target.sizes() != expected)
    fail("scores of sizes {} need targets of sizes {}, but got {}", log_p.sizes(), expected, target.sizes());
  Dims classes_last{0};
  for (int64_t d = 2; d < log_p.dim(); ++d) classes_last.push_back(d);
  classes_last.push_back(1);
  const Tensor rows = log_p.permute(classes_last).reshape({target.numel(), log_p.size(1)});
  const auto [loss, total_weight] =
      nll_loss_forward(rows, target.reshape(target.numel()), weight, reduction, ignore_index);
  return {reduction == Reduction::None ? _unsafe_view(loss, expected) : loss, total_weight};
}

}  // namespace

Tensor composite::nll_loss(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                           int64_t reduction, int64_t ignore_index) {
  return std::get<0>(nll_loss_forward(self, target, weight, reduction, ignore_index));
}

std::tuple<Tensor, Tensor, Tensor> composite::cross_entropy(const Tensor& self, const Tensor& target,
                                                            const std::optional<Tensor>& weight, int64_t reduction,
                                                            int64_t ignore_index) {
  cross_entropy_shape(self, target, weight, reduction);
  const Tensor log_p = _log_softmax(self, 1, false);
  return std::tuple_cat(nll_loss_forward(log_p, target, weight, reduction, ignore_index), std::tuple(log_p));
}

Tensor composite::cross_entropy_backward(const Tensor& grad_output, const Tensor& log_p, const Tensor& target,
                                         const std::optional<Tensor>& weight, int64_t reduction, int64_t ignore_index,
                                         const Tensor& total_weight) {
  const Tensor of_log_p = nll_loss_backward(grad_output, log_p, target, weight, reduction, ignore_index, total_weight);
  return _log_softmax_backward_data(of_log_p, log_p, -1, log_p.dtype());
}

Tensor composite::cross_entropy_loss(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                                     int64_t reduction, int64_t ignore_index, double label_smoothing) {
  check_reduction(reduction);
  if (!(label_smoothing >= 0 && label_smoothing <= 1))
    fail("'label_smoothing' is from 0 to 1, but got {}", label_smoothing);
  if (self.dim() == 2 && target.dim() == 1 && label_smoothing == 0)
    return std::get<0>(_cross_entropy(self, target, weight, reduction, ignore_index));
  const Tensor log_p = _log_softmax(self, class_dim(self), false);
  if (target.sizes() == self.sizes()) {
    check_floating(target, "target");
    if (ignore_index >= 0) fail("'ignore_index' needs class numbers as targets, but got probabilities");
    return with_probabilities(log_p, target, weight, reduction, label_smoothing);
  }
  auto [loss, total_weight] = nll_loss_of_any_rank(log_p, target, weight, reduction, ignore_index);
  if (label_smoothing == 0) return std::move(loss);

  // The loss against a target that is spread evenly over the classes, but for a factor.
  Tensor spread = -weighted_class_sum(log_p, weight).masked_fill(target == ignore_index, 0);
  if (reduction != Reduction::None) spread = spread.sum();
  if (reduction == Reduction::Mean) spread = spread / total_weight;
  return (loss * (1 - label_smoothing)) +
         (spread * (label_smoothing / static_cast<double>(self.size(class_dim(self)))));
}

Tensor composite::mse_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return reduced(_squared_difference(self, target), reduction);
}

Tensor composite::l1_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return reduced((self - target).abs(), reduction);
}

Tensor composite::smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction, double beta) {
  if (!(beta >= 0)) fail("beta cannot be negative, but is {}", beta);
  if (beta > 0) return reduced(_smooth_distance(self, target, beta), reduction);
  only_floating(pointwise(self, target));
  return shunt::l1_loss(self, target, reduction);
}

Tensor composite::binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                                   const std::optional<Tensor>& weight,
                                                   const std::optional<Tensor>& pos_weight, int64_t reduction) {
  check_floating(self, "self");
  check_broadcasts_to(self.sizes(), target.sizes(), "self");
  // -log(sigmoid(x)). Past this threshold it is -x to the last digit of a double.
  Tensor surprise = softplus(-self, 1, 40);
  if (given(pos_weight)) surprise = surprise * (((*pos_weight - 1) * target) + 1);
  Tensor losses = surprise.addcmul(1 - target, self);
  if (given(weight)) losses = losses * *weight;
  if (losses.sizes() != target.sizes()) fail("the weights must broadcast to the target's sizes, {}", target.sizes());
  return reduced(losses.to(self.dtype()), reduction);
}

}  // namespace shunt
