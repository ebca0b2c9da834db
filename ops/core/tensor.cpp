#include <cstring>

#include <shunt/ops/_local_scalar_dense.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/tensor.h>
#include <shunt/ops/rsub.h>

namespace shunt {

Tensor Tensor::to(TensorOptions options) const {
  return to(options.device_opt().value_or(device()), options.dtype_opt().value_or(dtype()));
}

Scalar Tensor::item() const {
  if (numel() != 1) fail("item: expected one element, but {} has {}", summary(*this), numel());
  return _local_scalar_dense(*this);
}

Tensor tensor_from_bytes(const void* elements, int64_t count, ScalarType type, TensorOptions options) {
  const Tensor host = allocate({Geometry::contiguous(count), type}, kCPU);
  if (count > 0) std::memcpy(host.raw_data(), elements, host.nbytes());
  return with_options(host.to(options), options);
}

Tensor operator-(const Scalar& a, const Tensor& b) { return rsub(b, a); }

}  // namespace shunt
