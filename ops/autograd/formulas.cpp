#include <cmath>

#include <shunt/ops/autograd/formulas.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/composites/normalization.h>
#include <shunt/ops/empty.h>
#include <shunt/ops/nested/handle.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

// Each element moved one place on along a dimension, with `first` in the place that this leaves.
Tensor shifted(const Tensor& tensor, int64_t dim, const Scalar& first) {
  return cat({full_like(tensor.slice(dim, 0, 1), first), tensor.slice(dim, 0, -1)}, dim);
}

// The part of `src` that a scatter reads.
Tensor cropped_to(Tensor tensor, IntArrayRef sizes) {
  for (int64_t d = 0; d < std::min(tensor.dim(), std::ssize(sizes)); ++d) tensor = tensor.slice(d, 0, sizes[d]);
  return tensor.reshape(sizes);
}

// Zeros are counted and set aside, and a lone one among the others comes back as a factor, for second derivatives.
std::tuple<Tensor, Tensor> scatter_product_gradients(const Tensor& grad, const Tensor& self, int64_t dim,
                                                     const Tensor& index, const Tensor& src) {
  const auto without_zeros = [](const Tensor& x) { return x.masked_fill(x == 0, 1); };
  const auto is_zero = [](const Tensor& x) { return (x == 0).to(x.dtype()); };
  const Tensor product = grad * _scatter_combine(without_zeros(self), dim, index, without_zeros(src), "prod");
  const Tensor count = is_zero(self).scatter_add(dim, index, is_zero(src));
  const Tensor zero = (self * is_zero(self)).scatter_add(dim, index, src * is_zero(src));
  const auto gradient = [&](const Tensor& x, const auto& at) {
    const Tensor others = at(count) - is_zero(x);
    return at(product) / without_zeros(x) * where(others == 0, 1, where(others == 1, at(zero) - (x * is_zero(x)), 0));
  };
  return {gradient(self, [](const Tensor& x) { return x; }),
          gradient(src, [&](const Tensor& x) { return x.gather(dim, index); })};
}

}  // namespace

Tensor spread(const Tensor& grad, IntArrayRef sizes, OptionalIntArrayRef dims, bool keepdim) {
  if (keepdim || grad.dim() == 0) return grad.expand(sizes);
  return grad.view(reduced_sizes(sizes, DimSet::reduced(dims, std::ssize(sizes)), true)).expand(sizes);
}

Tensor spread_nested(const Tensor& grad, const Tensor& like, OptionalIntArrayRef dims, bool keepdim) {
  const DimSet reduced = DimSet::reduced(dims, like.dim());
  Tensor kept = grad;
  for (int64_t d = 0; !keepdim && grad.dim() > 0 && d < like.dim(); ++d)
    kept = reduced.has(d) ? kept.unsqueeze(d) : kept;
  return nested::nest(empty(like.numel(), grad.options()), nested::components_of(like).contiguous()).copy_(kept);
}

Tensor product_like(const Geometry& operand, const Tensor& left, const Tensor& right) {
  return operand.strides[0] == 1 && operand.strides[1] > 1 ? right.t().mm(left.t()).t() : left.mm(right);
}

std::vector<Tensor> cat_gradients(const Tensor& grad, TensorList tensors, int64_t dim) {
  std::vector<Tensor> parts;
  parts.reserve(tensors.size());
  int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    if (is_skipped_by_cat(tensor)) {
      parts.push_back(zeros(0, grad.options()));
    } else {
      parts.push_back(grad.slice(dim, start, start + tensor.size(dim)));
      start += tensor.size(dim);
    }
  }
  return parts;
}

Tensor reciprocal_or_zero(const Tensor& x) {
  const Tensor zero = x == 0;
  return x.masked_fill(zero, 1).reciprocal().masked_fill(zero, 0);
}

Tensor power_gradient(const Tensor& weighted, const Scalar& base, const Tensor& exponent) {
  const Tensor gradient = weighted * std::log(base.to<double>());
  return base.equals(0) ? gradient.masked_fill(exponent >= 0, 0) : gradient;
}

Tensor halved_at_ties(const Tensor& grad, const Tensor& a, const Tensor& b) { return where(a == b, grad / 2, grad); }

Tensor gelu_tanh_gradient(const Tensor& grad, const Tensor& self) {
  constexpr double kSlope = 1.5957691216057308;
  constexpr double kCubic = 0.044715;
  const Tensor square = self * self;
  const Tensor gate = sigmoid(self * (square * (kSlope * kCubic) + kSlope));
  return grad * (gate + sigmoid_backward(self * (square * (3 * kSlope * kCubic) + kSlope), gate));
}

Tensor extreme_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, IntArrayRef dims, bool keepdim) {
  const auto spread_out = [&](const Tensor& reduced) {
    return self.is_nested() ? spread_nested(reduced, self, dims, keepdim)
                            : spread(reduced, self.sizes(), dims, keepdim);
  };
  const Tensor chosen = (self == spread_out(result)).logical_or(self.isnan());
  return where(chosen, spread_out(grad / chosen.sum(dims, keepdim)), 0);
}

Tensor product_of_others(const Tensor& self, int64_t dim) {
  if (self.dim() == 0) return ones_like(self);
  return shifted(self.cumprod(dim), dim, 1) * shifted(self.flip(dim).cumprod(dim), dim, 1).flip(dim);
}

std::tuple<Tensor, Tensor> recurrence_gradients(const Tensor& grad, const Tensor& factors, const Tensor& result,
                                                int64_t dim) {
  if (grad.dim() == 0) return {zeros_like(grad), grad};
  // The same recurrence, run from the other end.
  const Tensor terms = _recurrence(shifted(factors.flip(dim), dim, 0), grad.flip(dim), dim).flip(dim);
  return {terms * shifted(result, dim, 0), terms};
}

Tensor padded_to(const Tensor& tensor, IntArrayRef sizes) {
  if (tensor.numel() == checked_numel(sizes)) return tensor.reshape(sizes);
  if (tensor.numel() == 0) return zeros(sizes, tensor.options());
  const Tensor ranked = tensor.dim() == 0 ? tensor.unsqueeze(0) : tensor;
  Dims amounts;
  for (int64_t d = ranked.dim(); d-- > 0;) {
    amounts.push_back(0);
    amounts.push_back(sizes[d] - ranked.size(d));
  }
  return constant_pad_nd(ranked, amounts);
}

std::tuple<Tensor, Tensor> scatter_combine_gradients(const Tensor& grad, const Tensor& self, int64_t dim,
                                                     const Tensor& index, const Tensor& src, std::string_view reduce,
                                                     const Tensor& result) {
  if (index.numel() == 0) return {grad, zeros_like(src)};
  const Tensor used = cropped_to(src, index.sizes());
  if (reduce == "prod") {
    const auto [of_self, of_used] = scatter_product_gradients(grad, self, dim, index, used);
    return {of_self, padded_to(of_used, src.sizes())};
  }
  const Tensor self_won = (self == result).to(grad.dtype());
  const Tensor used_won = (used == result.gather(dim, index)).to(grad.dtype());
  const Tensor share = grad / self_won.scatter_add(dim, index, used_won);
  return {self_won * share, padded_to(used_won * share.gather(dim, index), src.sizes())};
}

std::tuple<Tensor, Tensor, Tensor> normalize_gradients(const Tensor& grad, const Tensor& input,
                                                       const std::optional<Tensor>& weight, const Tensor& mean,
                                                       const Tensor& rstd, bool per_channel, bool centered, double eps,
                                                       ArrayRef<bool> wanted) {
  if (!GradMode::is_enabled())
    return _normalize_backward(grad, input, weight, mean, rstd, per_channel, centered, wanted);
  // The saved statistics have no history, and a second derivative needs theirs.
  const ChannelStatistics statistics(input, centered, eps);
  return _normalize_backward(grad, input, weight, statistics.mean, statistics.rstd, per_channel, centered, wanted);
}

Tensor sum_but_channels(const Tensor& grad) {
  Dims others{0};
  for (int64_t d = 2; d < grad.dim(); ++d) others.push_back(d);
  return grad.sum(others);
}

Tensor index_gradient(const Tensor& grad, IntArrayRef sizes, OptionalTensorList indices) {
  Tensor sums = zeros(sizes, grad.options());
  return _index_put_(sums, indices, grad, true);
}

Tensor unpooled(const Tensor& grad, const Tensor& indices, IntArrayRef sizes, int64_t rank) {
  Dims flat(sizes.first(sizes.size() - rank));
  flat.push_back(checked_numel(sizes.last(rank)));
  return _unsafe_view(zeros(flat, grad.options()).scatter_add_(-1, indices.flatten(-rank), grad.flatten(-rank)), sizes);
}

Tensor cross_entropy_gradient(const Tensor& grad, const Tensor& of_log_p, const Tensor& log_p, const Tensor& target,
                              const std::optional<Tensor>& weight, int64_t reduction, int64_t ignore_index,
                              const Tensor& total_weight) {
  const Tensor of_loss = _cross_entropy_backward(grad, log_p, target, weight, reduction, ignore_index, total_weight);
  return of_log_p.defined() ? of_loss + _log_softmax_backward_data(of_log_p, log_p, 1, log_p.dtype()) : of_loss;
}

}  // namespace shunt
