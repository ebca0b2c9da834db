// Running a program, one boxed call at a time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include <shunt/graph/compile.h>
#include <shunt/graph/program.h>
#include <shunt/ops/functionalize/functionalize.h>

namespace shunt {

struct RunMode {
  Device device = kCPU;
  std::optional<Remove> functionalize;
  bool compile = false;
  std::function<void(const Capture&)> inspect;  // Sees what a compiled program is about to run.
};

struct ProgramResults {
  std::map<std::string, Value> outputs;
  std::map<std::string, Tensor> gradients;  // Undefined where none arrived.
  int traces = 0;
};

// On the CPU, the program's inputs themselves are used, and so may be written to.
ProgramResults run_program(const Program& program, const RunMode& mode);

}  // namespace shunt
