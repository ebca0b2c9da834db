#include <shunt/ops/shapes/losses.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {

void check_reduction(int64_t reduction) {
  if (reduction < Reduction::None || reduction > Reduction::Sum)
    fail("'reduction' is 0 (none), 1 (mean) or 2 (sum), but got {}", reduction);
}

std::array<TensorSpec, 2> nll_loss_shape(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                                         int64_t reduction) {
  check_floating(self, "self");
  check_reduction(reduction);
  if (target.dtype() != kLong && target.dtype() != kByte)
    fail("'target' must hold class numbers as int64, but is {}", target.dtype());
  const bool batched = self.dim() == 2;
  if (batched ? target.sizes() != self.size(0) : self.dim() != 1 || target.dim() > 1 || target.numel() != 1) {
    fail("expected scores [N, C] with targets [N], or [C] with one target, but got {} with {}", self.sizes(),
         target.sizes());
  }
  if (given(weight) && (weight->sizes() != self.size(-1) || weight->dtype() != self.dtype())) {
    fail("'weight' must be {} with one element for each of the {} classes, but is {}", self.dtype(), self.size(-1),
         summary(*weight));
  }
  const TensorSpec number{{}, self.dtype()};
  return {
      batched && reduction == Reduction::None ? TensorSpec{Geometry::contiguous(self.size(0)), self.dtype()} : number,
      number};
}

TensorSpec nll_loss_backward_shape(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                                   const std::optional<Tensor>& weight, int64_t reduction, const Tensor& total_weight) {
  const Dims loss = nll_loss_shape(self, target, weight, reduction)[0].geometry.sizes;
  if (grad_output.geometry().sizes != loss || total_weight.numel() != 1) {
    fail("expected a gradient of sizes {} and one total weight, but got {} and {}", loss, grad_output.sizes(),
         total_weight.sizes());
  }
  return {Geometry::contiguous(self.sizes()), self.dtype()};
}

std::array<TensorSpec, 3> cross_entropy_shape(const Tensor& self, const Tensor& target,
                                              const std::optional<Tensor>& weight, int64_t reduction) {
  const auto [loss, total_weight] = nll_loss_shape(self, target, weight, reduction);
  if (self.dim() != 2) fail("expected scores [N, C], but got {}", self.sizes());
  return {loss, total_weight, {Geometry::contiguous(self.sizes()), self.dtype()}};
}

}  // namespace shunt
