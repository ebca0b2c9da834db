// Checking derivatives against finite differences.
#pragma once

#include <functional>
#include <vector>

#include <shunt/ops/core/tensor.h>

namespace shunt::autograd {

using TensorFunction = std::function<std::vector<Tensor>(TensorList)>;

struct GradcheckOptions {
  double step = 1e-6;
  double absolute_tolerance = 1e-5;
  double relative_tolerance = 1e-3;
};

// Compares every entry of the Jacobian, from the inputs that need gradients (which must be float64) to the floating
// results. The first one that is off is an Error that names both elements. The inputs are left as they are.
void gradcheck(const TensorFunction& function, TensorList inputs, GradcheckOptions options = {});

// The same for the function that gives the gradients, in the inputs and in the cotangents.
void gradgradcheck(const TensorFunction& function, TensorList inputs, GradcheckOptions options = {});

}  // namespace shunt::autograd
