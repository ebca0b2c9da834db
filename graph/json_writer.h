// Numbers and tensors as programs and their results spell them. Internal.
#pragma once

#include <nlohmann/json.hpp>

#include <shunt/ops/core/tensor.h>

namespace shunt {

// With no more digits than the dtype has.
nlohmann::json number_json(const Scalar& number, ScalarType dtype = kDouble);

// Its dtype, its sizes and, unless it is on Meta, its data. Null if it is undefined.
nlohmann::json tensor_json(const Tensor& tensor);

}  // namespace shunt
