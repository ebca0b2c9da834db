// Arguments made from the samples in operators' records.
#pragma once

#include <string>
#include <vector>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// A derived form has those of its origin.
const std::vector<std::string>& samples_of(const Operator& op);

// Fresh tensors on the CPU, with the same elements each time. Without a range in the sample, floats lie between
// -2 and 2 and integers between -4 and 4. A derived form gets its `src` or empty `out` tensors too.
Values sample_arguments(const Operator& op, const std::string& sample);

// Whether the sample suits this form: in place, the result must have the sizes and dtype of `self`.
bool sample_suits(const Operator& op, const std::string& sample);

}  // namespace shunt
