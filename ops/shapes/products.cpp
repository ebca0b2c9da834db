#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/products.h>

namespace shunt {

TensorSpec product_shape(const Tensor& left, const Tensor& right, int64_t rank) {
  const IntArrayRef a = left.sizes();
  const IntArrayRef b = right.sizes();
  if (left.dim() != rank || right.dim() != rank)
    fail("cannot multiply {} by {}: both must have {} dimensions", a, b, rank);
  if (a[rank - 1] != b[rank - 2])
    fail("cannot multiply {} by {}: the inner sizes {} and {} differ", a, b, a[rank - 1], b[rank - 2]);
  if (rank == 3 && a[0] != b[0]) fail("cannot multiply {} by {}: the batch sizes {} and {} differ", a, b, a[0], b[0]);
  if (left.dtype() != right.dtype() || left.dtype() == kBool) {
    fail("cannot multiply {} by {}: both must have one dtype, and not bool", left.dtype(), right.dtype());
  }
  TensorSpec spec{{a, {}}, left.dtype()};
  spec.geometry.sizes.back() = b.back();
  spec.geometry.make_contiguous();
  return spec;
}

TensorSpec added_product_shape(const Tensor& self, const Tensor& left, const Tensor& right, int64_t rank) {
  TensorSpec spec = product_shape(left, right, rank);
  if (self.dtype() != spec.dtype) fail("cannot add {} to a product of {}", self.dtype(), spec.dtype);
  check_broadcasts_to(self.sizes(), spec.geometry.sizes, "self");
  return spec;
}

}  // namespace shunt
