#include <shunt/ops/autograd/formulas.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/reductions.h>
#include <shunt/ops/zeros.h>

namespace shunt {

Tensor spread(const Tensor& grad, IntArrayRef sizes, OptionalIntArrayRef dims, bool keepdim) {
  if (keepdim || grad.dim() == 0) return grad.expand(sizes);
  return grad.view(reduced_sizes(sizes, DimSet::reduced(dims, std::ssize(sizes)), true)).expand(sizes);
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

}  // namespace shunt
