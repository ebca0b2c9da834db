#include <algorithm>
#include <memory>

#include <dlpack/dlpack.h>

#include <shunt/ops/core/dlpack.h>
#include <shunt/ops/core/from_blob.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt {
namespace {

// Headers before DLPack 0.8 lack the name kDLBool.
constexpr int kBoolCode = 6;

int code_of(ScalarType dtype) {
  if (dtype == kBool) return kBoolCode;
  if (dtype == kByte) return kDLUInt;
  if (dtype == kBFloat16) return kDLBfloat;
  return is_floating(dtype) ? kDLFloat : kDLInt;
}

ScalarType dtype_of(DLDataType type) {
  for (std::size_t i = 0; i < kScalarTypes; ++i) {
    const auto dtype = static_cast<ScalarType>(i);
    if (type.code == code_of(dtype) && type.bits == 8 * element_size(dtype) && type.lanes == 1) return dtype;
  }
  unsupported("from_dlpack: no dtype has the code {} with {} bits and {} lanes", int{type.code}, int{type.bits},
              int{type.lanes});
}

struct Lent {
  Tensor tensor;
  Geometry geometry;
  DLManagedTensor managed{};
};

}  // namespace

DLManagedTensor* to_dlpack(const Tensor& tensor) {
  if (!tensor.is_cpu()) unsupported("to_dlpack: the tensor must be on the CPU, but is {}", summary(tensor));
  void* data = tensor.data_ptr();
  auto* lent = new Lent{twin_of(tensor), tensor.geometry()};
  const DLDataType type{static_cast<std::uint8_t>(code_of(tensor.dtype())),
                        static_cast<std::uint8_t>(8 * tensor.element_size()), 1};
  lent->managed = {{data,
                    {kDLCPU, 0},
                    static_cast<int>(tensor.dim()),
                    type,
                    lent->geometry.sizes.data(),
                    lent->geometry.strides.data(),
                    0},
                   lent,
                   [](DLManagedTensor* self) { delete static_cast<Lent*>(self->manager_ctx); }};
  return &lent->managed;
}

Tensor from_dlpack(DLManagedTensor* managed) {
  if (managed == nullptr) fail("from_dlpack: the tensor is null");
  const DLTensor& given = managed->dl_tensor;
  if (given.device.device_type != kDLCPU && given.device.device_type != kDLCUDAHost)
    unsupported("from_dlpack: the memory must be the host's, but its device type is {}",
                static_cast<int>(given.device.device_type));
  if (given.ndim < 0 || (given.ndim > 0 && given.shape == nullptr)) fail("from_dlpack: the tensor has no valid shape");
  const IntArrayRef sizes(given.shape, given.ndim);
  void* data = static_cast<std::byte*>(given.data) + given.byte_offset;
  const Deleter deleter = [managed](void* /*data*/) {
    if (managed->deleter != nullptr) managed->deleter(managed);
  };
  if (given.strides == nullptr) return from_blob(data, sizes, deleter, dtype_of(given.dtype));
  return from_blob(data, sizes, IntArrayRef(given.strides, given.ndim), deleter, dtype_of(given.dtype));
}

}  // namespace shunt
