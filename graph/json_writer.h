// Numbers and tensors as programs and their results spell them. Internal.
#pragma once

#include <functional>
#include <string>

#include <nlohmann/json.hpp>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// With no more digits than the dtype has.
nlohmann::json number_json(const Scalar& number, ScalarType dtype = kDouble);

// Its dtype, its sizes and, unless it is on Meta, its data. Null if it is undefined.
nlohmann::json tensor_json(const Tensor& tensor);

// An argument of a step. `next_name` gives each of its tensors' references in turn.
nlohmann::json argument_json(const Value& value, const std::function<std::string()>& next_name);
// Whether a program can name it. It runs on whichever device it is given.
bool is_spelled(const Parameter& parameter);

}  // namespace shunt
