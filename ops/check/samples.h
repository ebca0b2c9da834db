// Arguments made from the samples in operators' records.
#pragma once

#include <optional>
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

// The sample's arguments with tensors of about that many elements, if the operator takes them so enlarged.
std::optional<Values> enlarged_arguments(const Operator& op, const std::string& sample, int64_t elements);

// The same elements, column-major, with gaps and an offset.
Tensor strided(const Tensor& tensor);

// The arguments, with each tensor passed through `change`.
template <class Change>
Values changed(Values arguments, const Change& change) {
  for (Value& argument : arguments)
    argument.replace_tensors([&](const TensorBase& tensor) { return change(as_tensor(tensor)); });
  return arguments;
}

// Copies of the tensors on a device, which an argument `device` then names too.
Values on_device(const Operator& op, Values arguments, Device device);

// Restarts the random stream and calls the operator. Gives the results, and then the tensors as the call left them.
Values outcome(const Operator& op, const Values& arguments);

}  // namespace shunt
