// Sharing the host's memory with other libraries, without a copy. The struct is that of <dlpack/dlpack.h>.
#pragma once

#include <shunt/ops/core/tensor.h>

struct DLManagedTensor;

namespace shunt {

// The memory stays until the receiver calls the deleter. Gradients do not go along.
DLManagedTensor* to_dlpack(const Tensor& tensor);
// It calls the deleter once the last tensor on that memory is gone. If it throws, that is still the caller's to do.
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace shunt
