// Whether composite kernels keep to what their alias keys promise.
//
// No composite may write to or alias an argument unless its schema says so. All but those under
// CompositeExplicitAutogradNonFunctional must also leave data and strides to the operators that they call.
#pragma once

#include <string>
#include <vector>

#include <shunt/dispatcher/operator.h>

namespace shunt {

struct Violation {
  const Operator* op;
  const Kernel* kernel;
  std::string sample;
  std::string problem;
};

std::string to_string(const Violation& violation);

// Those that serve some backend.
std::vector<const Kernel*> composite_kernels(const Operator& op);

// Runs each of them on the operator's samples, and gives its first violation. Having no samples is one.
// It restarts the random stream.
std::vector<Violation> check_compliance(const Operator& op);

}  // namespace shunt
