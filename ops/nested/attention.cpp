// Attention on nested tensors: the backend's own kernel if it has one, or else one dense call on padded tensors where
// that is cheap, or else one for each component.
#include <algorithm>
#include <cmath>

#include <shunt/ops/nested/dense.h>
#include <shunt/ops/nested/nested.h>
#include <shunt/ops/nested/rules.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>

namespace shunt {
namespace {

using nested::components_of;
using Optional = std::optional<Tensor>;

// Nested and [batch, heads, length, features], ragged in the length alone.
bool are_heads(const Tensor& query, const Tensor& key, const Tensor& value, bool enable_gqa) {
  for (const Tensor* tensor : {&query, &key, &value}) {
    if (!tensor->is_nested() || tensor->dim() != 4 || components_of(*tensor).only_ragged() != 1) return false;
  }
  return key.size(0) == query.size(0) && key.size(1) == value.size(1) && (enable_gqa || key.size(1) == query.size(1)) &&
         components_of(key).rows().has_lengths_of(components_of(value).rows());
}

bool has_fused_kernel(const Tensor& query) {
  static const Operator& fused = Operator::find("_attention");
  return fused.route(query.keys(), KeySet::beneath(Layer::Capture)).kernel().key.composite == Composite::No;
}

// Laid out as the fused kernels do it, with the heads inside each position.
Tensor pack_heads(std::vector<Tensor> each, const Tensor& like) {
  for (Tensor& one : each) one = one.squeeze(0).transpose(0, 1);
  const Tensor joined = nested::pack(each, {nested::kRagged, like.size(1), 0});
  return nested::adopt(nested::buffer_of(joined), nested::shared(components_of(joined.transpose(1, 2))));
}

Tensor through_padding(const Tensor& query, const Tensor& key, const Tensor& value, double dropout_p, bool is_causal,
                       std::optional<double> scale, bool enable_gqa) {
  const auto pad = [](const Tensor& tensor) { return tensor.to_padded_tensor(0); };
  const Tensor queries = pad(query);
  const Tensor keys = pad(key);
  const Tensor lengths = component_sizes(key).select(1, 1).view({-1, 1, 1, 1}).to(key.device());
  Tensor seen = arange(keys.size(2), lengths.options()) < lengths;
  if (is_causal) seen = seen.logical_and(seen.new_ones({queries.size(2), keys.size(2)}).tril());
  const Tensor output =
      scaled_dot_product_attention(queries, keys, pad(value), seen, dropout_p, false, scale, enable_gqa);
  // Laid out as the fused kernels do it, so that joining the heads is a view.
  const Tensor joined = nested_tensor_from_padded(output.transpose(1, 2), component_sizes(query).select(1, 1));
  return nested::adopt(nested::buffer_of(joined), nested::shared(components_of(joined.transpose(1, 2))));
}

}  // namespace

Tensor composite::scaled_dot_product_attention_nested(const Tensor& query, const Tensor& key, const Tensor& value,
                                                      const Optional& attn_mask, double dropout_p, bool is_causal,
                                                      std::optional<double> scale, bool enable_gqa) {
  const auto is_one_head = [](const Tensor& tensor) { return tensor.is_nested() && tensor.dim() == 3; };
  if (is_one_head(query) && is_one_head(key) && is_one_head(value) && !given(attn_mask) && !enable_gqa) {
    const Tensor output = shunt::scaled_dot_product_attention(query.unsqueeze(1), key.unsqueeze(1), value.unsqueeze(1),
                                                              {}, dropout_p, is_causal, scale);
    return nested::adopt(nested::buffer_of(output), nested::shared(components_of(output.squeeze(1))));
  }
  if (!given(attn_mask) && are_heads(query, key, value, enable_gqa)) {
    if (dropout_p == 0 && has_fused_kernel(query))
      return std::get<0>(_attention(query, key, value, {}, is_causal,
                                    scale.value_or(1 / std::sqrt(static_cast<double>(query.size(3))))));
    if (nested::is_cheap_to_pad(query) && nested::is_cheap_to_pad(key))
      return through_padding(query, key, value, dropout_p, is_causal, scale, enable_gqa);
  }
  static const Operator& dense = Operator::find("scaled_dot_product_attention");
  const std::array arguments{Value::borrow(query), Value::borrow(key), Value::borrow(value), Value::borrow(attn_mask),
                             Value(dropout_p),     Value(is_causal),   Value::borrow(scale), Value(enable_gqa)};
  const nested::Batch batch(arguments);
  const std::vector<Tensor> each = batch.run_each(dense, arguments)[0];
  // The keys' length is summed away.
  Dims pattern = batch.pattern;
  if (pattern.size() >= 2) {
    pattern[pattern.size() - 2] = query.sizes()[query.dim() - 2];
    pattern.back() = value.sizes().back();
  }
  return nested::pack_or_stack(each, pattern, true);
}

// On Meta it describes the results of a fused kernel.
std::tuple<Tensor, Tensor> composite::attention_nested(const Tensor& query, const Tensor& key, const Tensor& value,
                                                       const Optional& bias, bool is_causal, double scale) {
  if (given(bias) || !are_heads(query, key, value, true))
    unsupported("expected nested [batch, heads, length, features], ragged in the length alone, and no bias");
  std::array<std::vector<Tensor>, 2> each;
  for (int64_t i = 0; i < query.size(0); ++i) {
    const auto own = [&](const Tensor& tensor) { return nested::component(tensor, i).unsqueeze(0); };
    const auto [output, logsumexp] = _attention(own(query), own(key), own(value), {}, is_causal, scale);
    each[0].push_back(output);
    each[1].push_back(logsumexp.squeeze(0));
  }
  return {pack_heads(each[0], query), nested::pack(each[1], {query.size(1), nested::kRagged})};
}

// So does this, and it serves a second derivative.
std::tuple<Tensor, Tensor, Tensor> composite::attention_backward_nested(const Tensor& grad_output, const Tensor& query,
                                                                        const Tensor& key, const Tensor& value,
                                                                        const Optional& bias, const Tensor& output,
                                                                        const Tensor& logsumexp, bool is_causal,
                                                                        double scale) {
  std::array<std::vector<Tensor>, 3> each;
  for (int64_t i = 0; i < query.size(0); ++i) {
    const auto own = [&](const Tensor& tensor) { return nested::component(tensor, i).unsqueeze(0); };
    const auto [of_query, of_key, of_value] = _attention_backward(own(grad_output), own(query), own(key), own(value),
                                                                  bias, own(output), own(logsumexp), is_causal, scale);
    for (std::size_t k = 0; const Tensor& gradient : {of_query, of_key, of_value}) each[k++].push_back(gradient);
  }
  return {pack_heads(each[0], query), pack_heads(each[1], key), pack_heads(each[2], value)};
}

}  // namespace shunt
