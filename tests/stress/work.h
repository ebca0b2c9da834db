// One small training step, in each way that shunt can run it.
#pragma once

#include <functional>
#include <map>
#include <string>

#include <shunt/ops/core/tensor.h>

namespace shunt {

// Each keeps its own weights, and gives the same gradient whenever it is called.
using Work = std::function<Tensor()>;

// Under the names "eager", "functionalized", "compiled", "lazy" and "nested".
std::map<std::string, Work> kinds_of_work();

Work work_on(Device device);

}  // namespace shunt
