// Running a program, one boxed call at a time.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <shunt/graph/program.h>
#include <shunt/ops/functionalize/functionalize.h>

namespace shunt {

struct RunMode {
  Device device = kCPU;
  std::optional<Remove> functionalize;
};

struct ProgramResults {
  std::map<std::string, Value> outputs;
  std::map<std::string, Tensor> gradients;  // Undefined where none arrived.
};

// On the CPU, the program's inputs themselves are used, and so may be written to.
ProgramResults run_program(const Program& program, const RunMode& mode);

}  // namespace shunt
