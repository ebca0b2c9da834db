#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/rows.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::cpu {

Rows::Rows(const Tensor& tensor, int64_t dim, ScalarType dtype) : tensor_(tensor), data_(tensor.raw_data()) {
  dim = wrap_dim(dim, tensor.dim());
  for (int64_t d = 0; d < tensor.dim(); ++d) (d == dim ? length_ : count_) *= tensor.sizes()[d];
  if (dim + 1 >= tensor.dim() && tensor.is_contiguous() && tensor.dtype() == dtype) return;

  Dims order;
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (d != dim) order.push_back(d);
  }
  if (tensor.dim() > 0) order.push_back(dim);
  Geometry wanted = Geometry::dense(tensor.sizes(), order);
  wanted.offset = tensor.storage_offset();
  if (tensor.dtype() == dtype && wanted.same_places(tensor.geometry())) return;
  wanted.offset = 0;
  aside_ = allocate({wanted, dtype}, kCPU);
  data_ = aside_.raw_data();
}

Rows Rows::reading(const Tensor& tensor, int64_t dim, ScalarType dtype) {
  Rows rows(tensor, dim, dtype);
  if (rows.aside_.defined()) copy_elements(rows.aside_, tensor);
  return rows;
}

void Rows::finish() const {
  if (aside_.defined()) copy_elements(tensor_, aside_);
}

}  // namespace shunt::cpu
