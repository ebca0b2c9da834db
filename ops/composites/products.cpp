// Products of any rank, as mm, addmm and bmm.
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/pointwise.h>

namespace shunt {
namespace {

IntArrayRef without_last(IntArrayRef sizes, std::size_t count) { return sizes.first(sizes.size() - count); }

Dims followed_by(IntArrayRef first, IntArrayRef more) {
  Dims sizes = first;
  for (const int64_t size : more) sizes.push_back(size);
  return sizes;
}

// All dimensions but the last as the rows of one matrix.
Tensor as_rows(const Tensor& tensor) {
  return tensor.reshape({checked_numel(without_last(tensor.sizes(), 1)), tensor.size(-1)});
}

Tensor as_batch(const Tensor& tensor, IntArrayRef batch) {
  const IntArrayRef matrix = tensor.sizes().last(2);
  const Tensor expanded = without_last(tensor.sizes(), 2) == batch ? tensor : tensor.expand(followed_by(batch, matrix));
  return expanded.dim() == 3 ? expanded : expanded.reshape(followed_by(checked_numel(batch), matrix));
}

void check_inner_sizes(const Tensor& left, const Tensor& right, int64_t right_dim) {
  if (left.dim() == 0 || right.dim() == 0)
    fail("cannot multiply {} by {}: both need a dimension", left.sizes(), right.sizes());
  const int64_t inner = right.size(right.dim() == 1 ? 0 : right_dim);
  if (left.size(-1) != inner) {
    fail("cannot multiply {} by {}: the inner sizes {} and {} differ", left.sizes(), right.sizes(), left.size(-1),
         inner);
  }
}

}  // namespace

Tensor composite::matmul(const Tensor& self, const Tensor& other) {
  check_inner_sizes(self, other, -2);
  if (self.dim() == 2 && other.dim() == 2) return self.mm(other);
  const Tensor right = other.dim() == 1 ? other.unsqueeze(1) : other;
  const IntArrayRef columns = other.sizes().last(other.dim() == 1 ? 0 : 1);
  if (right.dim() == 2)
    return _unsafe_view(as_rows(self).mm(right), followed_by(without_last(self.sizes(), 1), columns));

  const Tensor left = self.dim() == 1 ? self.unsqueeze(0) : self;
  Dims sizes = broadcast_sizes(without_last(left.sizes(), 2), without_last(right.sizes(), 2));
  const Tensor product = as_batch(left, sizes).bmm(as_batch(right, sizes));
  if (self.dim() > 1) sizes.push_back(self.size(-2));
  return _unsafe_view(product, followed_by(sizes, columns));
}

Tensor composite::linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias) {
  if (weight.dim() > 2) fail("'weight' must be a matrix or a vector, but has sizes {}", weight.sizes());
  if (input.dim() == 0 || weight.dim() == 0 || input.size(-1) != weight.size(-1)) {
    fail("the input {} and the weight {} must end in the same size", input.sizes(), weight.sizes());
  }
  if (!given(bias)) return input.matmul(weight.t());
  if (weight.dim() == 2 && input.dim() == 2) return bias->addmm(input, weight.t());
  if (weight.dim() == 2 && bias->dim() == 1) {
    return _unsafe_view(bias->addmm(as_rows(input), weight.t()),
                        followed_by(without_last(input.sizes(), 1), weight.size(0)));
  }
  const Tensor product = input.matmul(weight.t());
  check_broadcasts_to(bias->sizes(), product.sizes(), "bias");
  return (product + *bias).to(product.dtype());
}

Tensor composite::dot(const Tensor& self, const Tensor& tensor) {
  if (self.dim() != 1 || tensor.dim() != 1)
    fail("expected two vectors, but got {} and {}", self.sizes(), tensor.sizes());
  return self.matmul(tensor);
}

Tensor composite::mv(const Tensor& self, const Tensor& vec) {
  if (self.dim() != 2 || vec.dim() != 1)
    fail("expected a matrix and a vector, but got {} and {}", self.sizes(), vec.sizes());
  return self.matmul(vec);
}

Tensor composite::outer(const Tensor& self, const Tensor& vec2) {
  if (self.dim() != 1 || vec2.dim() != 1) fail("expected two vectors, but got {} and {}", self.sizes(), vec2.sizes());
  return self.unsqueeze(1) * vec2;
}

}  // namespace shunt
