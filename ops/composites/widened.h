// Half types would lose digits, or overflow, between the steps of a composite.
#pragma once

#include <shunt/ops/core/tensor.h>

namespace shunt {

inline Tensor widened(const Tensor& tensor) { return is_half(tensor.dtype()) ? tensor.to(kFloat) : tensor; }

}  // namespace shunt
