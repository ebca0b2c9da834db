// Whether a backend gives what the CPU gives.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// One call of an operator, on a variant of one of its samples.
struct Trial {
  Values arguments(Device device) const;
  // What is wrong on that device, in one line. What the CPU refuses, it must refuse. This restarts the random stream.
  std::optional<std::string> problem_on(Device device) const;

  const Operator* op;
  std::string sample;
  std::string variant;
  std::function<Tensor(const Tensor& tensor, int position)> change;  // `position` counts the sample's tensors.
  bool differentiates = false;
};

// Each sample as it is, strided, empty, in each dtype and in mixed ones, and for its gradients.
std::vector<Trial> trials_of(const Operator& op);

std::string to_string(const Trial& trial);

// What a trial that differentiates sends back through a result, on the CPU.
Tensor cotangent_for(const Tensor& result);

}  // namespace shunt
