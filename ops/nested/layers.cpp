// Products, norms, embeddings and joins of nested tensors.
#include <algorithm>

#include <shunt/ops/nested/dense.h>
#include <shunt/ops/nested/rules.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>

namespace shunt {
namespace {

using nested::Batch;
using nested::components_of;
using nested::kRagged;
using Optional = std::optional<Tensor>;

// `function` works on the last `count` dimensions of a dense tensor, and treats those before them alike.
template <class Function>
Tensor on_last_dims(const Tensor& self, std::size_t count, const Function& function) {
  const nested::Components& components = components_of(self);
  if (std::cmp_greater(count, components.dim()))
    fail("it works on {} dimensions, but a component has {}", count, components.dim());
  if (std::cmp_less_equal(count, components.dim() - components.leading()))
    return nested::from_trailing(function(nested::trailing_of(self)), self);
  // The ragged sizes must then be equal in fact.
  std::vector<Tensor> each;
  for (int64_t i = 0; i < components.count(); ++i) each.push_back(function(nested::component(self, i)));
  return nested::pack(each, each.empty() ? Dims() : Dims(IntArrayRef(components.pattern()).first(each[0].dim())));
}

// Of one matrix, or vector, of an operand.
Dims pattern_of(const Tensor& operand, int64_t rank) {
  return Dims(operand.sizes().subspan(operand.is_nested() || operand.dim() == rank ? 1 : 0));
}

Dims product_pattern(const Dims& left, const Dims& right) {
  Dims pattern;
  for (std::size_t d = std::max(left.size(), right.size()); d > 2; --d) {
    const auto is_ragged = [&](const Dims& sizes) { return d <= sizes.size() && sizes[sizes.size() - d] == kRagged; };
    pattern.push_back(is_ragged(left) || is_ragged(right) ? kRagged : 1);
  }
  if (left.size() > 1) pattern.push_back(left[left.size() - 2]);
  if (right.size() > 1) pattern.push_back(right.back());
  return pattern;
}

}  // namespace

Tensor composite::linear_nested(const Tensor& input, const Tensor& weight, const Optional& bias) {
  if (given(bias) && bias->dim() > 1) return shunt::linear(input, weight) + *bias;
  return on_last_dims(input, 1, [&](const Tensor& rows) { return shunt::linear(rows, weight, bias); });
}

Tensor composite::layer_norm_nested(const Tensor& input, IntArrayRef normalized_shape, const Optional& weight,
                                    const Optional& bias, double eps, bool /*cudnn_enable*/) {
  return on_last_dims(input, normalized_shape.size(),
                      [&](const Tensor& rows) { return shunt::layer_norm(rows, normalized_shape, weight, bias, eps); });
}

Tensor composite::rms_norm_nested(const Tensor& input, IntArrayRef normalized_shape, const Optional& weight,
                                  std::optional<double> eps) {
  return on_last_dims(input, normalized_shape.size(),
                      [&](const Tensor& rows) { return shunt::rms_norm(rows, normalized_shape, weight, eps); });
}

Tensor composite::embedding_nested(const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                                   bool scale_grad_by_freq, bool sparse) {
  return on_last_dims(indices, 0, [&](const Tensor& rows) {
    return shunt::embedding(weight, rows, padding_idx, scale_grad_by_freq, sparse);
  });
}

Tensor composite::matmul_nested(const Tensor& self, const Tensor& other) {
  if (self.is_nested() && !other.is_nested() && other.dim() <= 2 && self.sizes().back() != kRagged)
    return on_last_dims(self, 1, [&](const Tensor& rows) { return rows.matmul(other); });
  static const Operator& matmul = Operator::find("matmul");
  const std::array arguments{Value::borrow(self), Value::borrow(other)};
  const Batch batch(arguments);
  const Dims pattern = product_pattern(pattern_of(self, batch.rank), pattern_of(other, batch.rank));
  return nested::pack_or_stack(batch.run_each(matmul, arguments)[0], pattern,
                               std::ranges::count(batch.pattern, kRagged) > 0);
}

Tensor composite::bmm_nested(const Tensor& self, const Tensor& mat2) {
  if (self.dim() != 3 || mat2.dim() != 3 || self.size(0) != mat2.size(0))
    fail("cannot multiply {} by {}: both must be batches of as many matrices", self.sizes(), mat2.sizes());
  return composite::matmul_nested(self, mat2);
}

// A dense tensor among them is a batch of its slices.
Tensor composite::cat_nested(TensorList tensors, int64_t dim) {
  const int64_t rank = tensors[0].dim();
  for (const Tensor& tensor : tensors) {
    if (tensor.dim() != rank) fail("cannot join {} and {}, which differ in rank", tensors[0].sizes(), tensor.sizes());
  }
  dim = wrap_dim(dim, rank);
  if (dim == 0) {
    Dims pattern = Dims::filled(rank - 1, 1);
    std::vector<Geometry> each;
    std::vector<Tensor> elements;
    for (const Tensor& tensor : tensors) {
      for (int64_t d = 1; d < rank; ++d) pattern[d - 1] = pattern[d - 1] == kRagged ? kRagged : tensor.sizes()[d];
      for (int64_t i = 0; i < tensor.size(0); ++i)
        each.push_back(Geometry::contiguous(tensor.is_nested() ? components_of(tensor)[i].sizes
                                                               : Dims(tensor.sizes().subspan(1))));
      elements.push_back(tensor.is_nested() ? nested::in_order(tensor) : tensor.reshape(tensor.numel()));
    }
    return nested::nest(shunt::cat(elements), nested::Components::packed(std::move(each), pattern));
  }
  const std::array arguments{Value::borrow(tensors), Value(dim - 1)};
  const Batch batch(arguments);
  const auto has_first_rows = [&](const Tensor& tensor) {
    return tensor.is_nested() && tensors[0].is_nested() && dim > 1 && components_of(tensor).leading() == 1 &&
           components_of(tensors[0]).leading() == 1 &&
           components_of(tensor).rows().has_lengths_of(components_of(tensors[0]).rows());
  };
  if (std::ranges::all_of(tensors, has_first_rows)) {
    std::vector<Tensor> rows;
    for (const Tensor& tensor : tensors) rows.push_back(nested::rows_of(tensor));
    return nested::from_trailing(shunt::cat(rows, dim - 1), tensors[0]);
  }
  static const Operator& cat = Operator::find("cat");
  return nested::pack(batch.run_each(cat, arguments)[0], batch.pattern);
}

}  // namespace shunt
