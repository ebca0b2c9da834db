// Tables of rows, looked up by index.
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

enum BagMode : std::uint8_t { kSum, kMean, kMax };

// For each of that many positions, the number of the bag that it lies in; after the last bag, their count.
Tensor bag_of_each(const Tensor& offsets, int64_t positions) {
  const Tensor valid = cat(
      {offsets.slice(0, 0, 1) == 0, offsets.slice(0, 1) >= offsets.slice(0, 0, -1), offsets.slice(0, -1) <= positions});
  const Tensor starts =
      _checked(offsets, valid, "'offsets' must begin at 0, never fall, and not pass the number of indices");
  return starts.new_zeros(positions + 1).index_add_(0, starts, ones_like(starts)).cumsum(0).slice(0, 0, positions) - 1;
}

}  // namespace

Tensor composite::embedding(const Tensor& weight, const Tensor& indices, int64_t /*padding_idx*/,
                            bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  if (weight.dim() != 2) fail("'weight' must be a matrix, but has sizes {}", weight.sizes());
  return _index(weight, {indices}, false);
}

Tensor composite::embedding_dense_backward(const Tensor& grad_output, const Tensor& indices, int64_t num_weights,
                                           int64_t padding_idx, bool scale_grad_by_freq) {
  if (grad_output.dim() != indices.dim() + 1 || indices.sizes() != grad_output.sizes().first(indices.dim())) {
    fail("expected a row of gradient for each of the indices {}, but got {}", indices.sizes(), grad_output.sizes());
  }
  Tensor sums = grad_output.new_zeros({num_weights, grad_output.size(-1)});
  _index_put_(sums, {indices}, grad_output, true, false);
  if (padding_idx >= 0 && padding_idx < num_weights) sums[padding_idx].zero_();
  if (!scale_grad_by_freq) return sums;
  const Tensor counts = indices.new_zeros({num_weights, 1}).index_put_({indices}, indices.new_ones({}), true);
  return (sums / counts.clamp_min(1)).to(sums.dtype());
}

std::tuple<Tensor, Tensor, Tensor, Tensor> composite::embedding_bag(const Tensor& weight, const Tensor& indices,
                                                                    const Tensor& offsets, bool scale_grad_by_freq,
                                                                    int64_t mode, bool sparse,
                                                                    const std::optional<Tensor>& per_sample_weights,
                                                                    bool include_last_offset, int64_t padding_idx) {
  check_floating(weight, "weight");
  if (indices.dim() != 1 || offsets.dim() != 1 || offsets.is_floating_point() ||
      (offsets.numel() == 0 && (include_last_offset || indices.numel() > 0))) {
    fail("expected vectors of indices and of the offsets at which bags begin, but got {} and {}", summary(indices),
         summary(offsets));
  }
  if (mode < kSum || mode > kMax) fail("'mode' is 0 (sum), 1 (mean) or 2 (max), but got {}", mode);
  Tensor rows = shunt::embedding(weight, indices, padding_idx, scale_grad_by_freq && mode != kMax, sparse);
  if (given(per_sample_weights)) {
    if (mode != kSum || per_sample_weights->sizes() != indices.sizes() ||
        per_sample_weights->dtype() != weight.dtype()) {
      fail("'per_sample_weights' needs mode 0, and one {} for each index", weight.dtype());
    }
    rows = rows * per_sample_weights->unsqueeze(1);
  }

  // Padding, and what follows the last offset, goes to one more bag, which is then dropped.
  const int64_t bags = offsets.numel() - (include_last_offset ? 1 : 0);
  const Tensor owners = bag_of_each(offsets.to(kLong), indices.numel());
  const Tensor slots = owners.masked_fill(indices == padding_idx, bags);
  const Tensor counts = slots.new_zeros(bags + 1).index_add_(0, slots, ones_like(slots));
  Tensor pooled = rows.new_zeros({bags + 1, weight.size(1)});
  Tensor winners = counts;
  if (mode == kMax) {
    const Tensor spread = slots.unsqueeze(1).expand_as(rows);
    const Tensor greatest = pooled.scatter_reduce(0, spread, rows.detach(), "amax", false);
    // The first of equal rows gets the gradient. The position after the last stands for an empty bag.
    const Tensor lost = (rows != greatest.index_select(0, slots)).logical_and(rows.isnan().logical_not());
    const Tensor positions = arange(indices.numel(), slots.options()).unsqueeze(1).masked_fill(lost, indices.numel());
    const Tensor first = slots.new_full(pooled.sizes(), indices.numel()).scatter_reduce(0, spread, positions, "amin");
    pooled = constant_pad_nd(rows, {0, 0, 0, 1}).gather(0, first);
    winners = constant_pad_nd(indices, {0, 1}).index({first});
  } else {
    pooled = pooled.index_add(0, slots, rows);
    if (mode == kMean) pooled = pooled / counts.clamp_min(1).unsqueeze(1);
  }
  return {pooled.narrow_copy(0, 0, bags), owners.to(indices.dtype()),
          counts.narrow_copy(0, 0, bags).to(indices.dtype()), winners.narrow_copy(0, 0, bags).to(indices.dtype())};
}

}  // namespace shunt
