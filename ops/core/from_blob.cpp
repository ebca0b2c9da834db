#include <shunt/ops/core/from_blob.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/creation.h>

namespace shunt {
namespace {

class BorrowedStorage final : public Storage {
 public:
  BorrowedStorage(void* data, std::size_t bytes) : Storage(kCPU, data, bytes) {}
  ~BorrowedStorage() override {
    if (deleter) deleter(data());
  }

  Deleter deleter;
};

}  // namespace

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, Deleter deleter, TensorOptions options) {
  if (!options.device_opt().value_or(kCPU).is_cpu())
    unsupported("from_blob: the memory must be the host's, and not on {}", *options.device_opt());
  const TensorSpec spec = fresh_strided(sizes, strides, options.dtype_opt().value_or(kFloat));
  const int64_t size = element_size(spec.dtype);
  if (data == nullptr && spec.geometry.numel() > 0) fail("from_blob: the address is null");
  if (reinterpret_cast<std::uintptr_t>(data) % size != 0)
    fail("from_blob: the address is no multiple of {}, as {} needs", size, spec.dtype);
  const auto storage = make_ref<BorrowedStorage>(data, spec.geometry.extent() * size);
  Tensor tensor = make_tensor(kCPU, storage, spec);
  tensor.requires_grad_(options.requires_grad());
  storage->deleter = std::move(deleter);
  return tensor;
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options) {
  return from_blob(data, sizes, strides, Deleter(), options);
}

Tensor from_blob(void* data, IntArrayRef sizes, Deleter deleter, TensorOptions options) {
  checked_numel(sizes);
  return from_blob(data, sizes, Geometry::contiguous(sizes).strides, std::move(deleter), options);
}

Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options) {
  return from_blob(data, sizes, Deleter(), options);
}

}  // namespace shunt
