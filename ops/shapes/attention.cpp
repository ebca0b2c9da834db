#include <shunt/ops/shapes/attention.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {

std::array<TensorSpec, 2> attention_shape(const Tensor& query, const Tensor& key, const Tensor& value,
                                          const std::optional<Tensor>& bias) {
  check_floating(query, "query");
  const bool fits = query.dim() == 4 && key.dim() == 4 && value.dim() == 4 && key.size(0) == query.size(0) &&
                    key.size(3) == query.size(3) && key.size(1) > 0 && query.size(1) % key.size(1) == 0 &&
                    IntArrayRef(key.sizes().first(3)) == value.sizes().first(3);
  if (!fits || key.dtype() != query.dtype() || value.dtype() != query.dtype()) {
    fail("the query {}, key {} and value {} do not fit together", summary(query), summary(key), summary(value));
  }
  Dims sizes(query.sizes().first(3));
  const TensorSpec logsumexp = fresh(sizes, statistics_type(query.dtype()));
  sizes.push_back(key.size(2));
  if (given(bias)) {
    check_floating(*bias, "bias");
    check_broadcasts_to(bias->sizes(), sizes, "bias");
  }
  sizes.back() = value.size(3);
  return {fresh(sizes, query.dtype()), logsumexp};
}

void check_attention_backward(const Tensor& grad_output, const Tensor& query, const Tensor& key, const Tensor& value,
                              const std::optional<Tensor>& bias, const Tensor& output, const Tensor& logsumexp) {
  const auto specs = attention_shape(query, key, value, bias);
  check_sizes(grad_output, specs[0].geometry.sizes, "grad_output");
  check_sizes(output, specs[0].geometry.sizes, "output");
  check_sizes(logsumexp, specs[1].geometry.sizes, "logsumexp");
}

}  // namespace shunt
