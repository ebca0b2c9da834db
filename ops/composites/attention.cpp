// Attention as matrix products and a softmax, and the choice of the fused operator where that applies.
#include <algorithm>
#include <cmath>
#include <limits>

#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/composites/widened.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/attention.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

using Optional = std::optional<Tensor>;

constexpr double kHidden = -std::numeric_limits<double>::infinity();
// The fused kernel works on a vector of queries at once. Fewer than this have few scores anyway.
constexpr int64_t kFewestFusedQueries = 8;

// Each head of keys or values, repeated for the query heads that share it.
Tensor for_each_head(const Tensor& shared, int64_t heads) {
  if (shared.size(-3) == heads) return shared;
  if (shared.size(-3) == 0 || heads % shared.size(-3) != 0)
    fail("{} query heads cannot share {} heads of keys and values", heads, shared.size(-3));
  const Tensor split = shared.unsqueeze(-3);
  Dims sizes = split.sizes();
  sizes[sizes.size() - 3] = heads / shared.size(-3);
  return split.expand(sizes).flatten(-4, -3);
}

Tensor scores_of(const Tensor& query, const Tensor& key, const Optional& bias, bool is_causal, double scale) {
  Tensor scores = (widened(query) * scale).matmul(widened(key).transpose(-1, -2));
  if (given(bias)) {
    check_broadcasts_to(bias->sizes(), scores.sizes(), "attn_mask");
    scores = scores + bias->to(scores.dtype());
  }
  return is_causal ? scores.masked_fill(scores.new_ones(scores.sizes().last(2), kBool).triu(1), kHidden) : scores;
}

// A row that is all hidden gives zeros.
Tensor weights_of(const Tensor& scores, bool may_hide_rows) {
  if (!may_hide_rows) return scores.softmax(-1);
  const Tensor hidden = (scores == kHidden).all(-1, true);
  return scores.masked_fill(hidden, 0).softmax(-1).masked_fill(hidden, 0);
}

// With the dimensions before the last three as one, and those added that are missing.
Tensor as_four(const Tensor& tensor) {
  if (tensor.dim() >= 4) return tensor.flatten(0, -4);
  return as_four(tensor.unsqueeze(0));
}

bool can_fuse(const Tensor& query, const Tensor& key, const Tensor& value, const Optional& bias, bool enable_gqa) {
  const int64_t rank = query.dim();
  if (key.dim() != rank || value.dim() != rank || query.size(-2) < kFewestFusedQueries || key.numel() == 0)
    return false;
  if (IntArrayRef(key.sizes().first(rank - 1)) != value.sizes().first(rank - 1)) return false;
  const int64_t equal = rank - (enable_gqa ? 3 : 2);
  if (IntArrayRef(key.sizes().first(equal)) != query.sizes().first(equal)) return false;
  return !given(bias) ||
         (bias->dim() <= rank && (rank <= 4 || bias->dim() <= 3) && !(bias->requires_grad() && GradMode::is_enabled()));
}

}  // namespace

Tensor composite::scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                               const Optional& attn_mask, double dropout_p, bool is_causal,
                                               std::optional<double> scale, bool enable_gqa) {
  check_floating(query, "query");
  if (std::min({query.dim(), key.dim(), value.dim()}) < (enable_gqa ? 3 : 2) || key.dtype() != query.dtype() ||
      value.dtype() != query.dtype()) {
    fail("the query {}, key {} and value {} need one dtype, and {} dimensions or more", summary(query), summary(key),
         summary(value), enable_gqa ? 3 : 2);
  }
  if (is_causal && given(attn_mask)) fail("give 'attn_mask' or 'is_causal', but not both");
  Optional bias = attn_mask;
  if (given(bias) && !bias->is_floating_point()) {
    check_mask(*bias, "attn_mask");
    bias = shunt::where(*bias, query.new_zeros({}), kHidden);
  }
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(query.size(-1))));
  if (dropout_p == 0 && can_fuse(query, key, value, bias, enable_gqa)) {
    const Tensor output =
        std::get<0>(_attention(as_four(query), as_four(key), as_four(value), bias, is_causal, factor));
    Dims sizes = query.sizes();
    sizes.back() = value.size(-1);
    return query.dim() == 4 ? output : _unsafe_view(output, sizes);
  }
  const auto heads = [&](const Tensor& shared) { return enable_gqa ? for_each_head(shared, query.size(-3)) : shared; };
  const Tensor weights = weights_of(scores_of(query, heads(key), bias, is_causal, factor), given(bias));
  return shunt::dropout(weights, dropout_p, true).matmul(widened(heads(value))).to(query.dtype());
}

std::tuple<Tensor, Tensor> composite::attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                                const Optional& bias, bool is_causal, double scale) {
  attention_shape(query, key, value, bias);
  const Tensor scores = scores_of(query, for_each_head(key, query.size(1)), bias, is_causal, scale);
  return {weights_of(scores, given(bias)).matmul(widened(for_each_head(value, query.size(1)))).to(query.dtype()),
          scores.logsumexp(-1)};
}

// It starts again from the inputs, and so is differentiable in them.
std::tuple<Tensor, Tensor, Tensor> composite::attention_backward(const Tensor& grad_output, const Tensor& query,
                                                                 const Tensor& key, const Tensor& value,
                                                                 const Optional& bias, const Tensor& output,
                                                                 const Tensor& logsumexp, bool is_causal,
                                                                 double scale) {
  check_attention_backward(grad_output, query, key, value, bias, output, logsumexp);
  const Tensor keys = widened(for_each_head(key, query.size(1)));
  const Tensor grad = grad_output.to(keys.dtype());
  const Tensor weights = weights_of(scores_of(query, keys, bias, is_causal, scale), given(bias));
  const Tensor of_weights = grad.matmul(widened(for_each_head(value, query.size(1))).transpose(2, 3));
  const Tensor of_scores = _softmax_backward_data(of_weights, weights, -1, weights.dtype()) * scale;
  const auto over_shared_heads = [&](const Tensor& gradient) {
    return gradient.unflatten(1, {key.size(1), -1}).sum(2).to(query.dtype());
  };
  return {of_scores.matmul(keys).to(query.dtype()), over_shared_heads(of_scores.transpose(2, 3).matmul(widened(query))),
          over_shared_heads(weights.transpose(2, 3).matmul(grad))};
}

}  // namespace shunt
