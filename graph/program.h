// A program: some input tensors and a list of operator calls, as `shunt run` reads it from JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// Of the format. A program that names none has version 1.
inline constexpr int64_t kProgramVersion = 1;
// In bytes of JSON.
inline constexpr std::size_t kLongestProgram = 128 << 20;

struct Program {
  struct Input {
    Tensor tensor;  // On the CPU. Aliases share a storage.
    bool requires_grad = false;
  };
  using Inputs = std::map<std::string, Input>;

  // A constant, or the names of tensors. An empty name is a gap in a `Tensor?[]`.
  struct Argument {
    Value constant;
    std::optional<std::vector<std::string>> tensors;
  };

  struct Step {
    const Operator* op = nullptr;
    std::vector<Argument> arguments;   // One for each in the schema.
    std::vector<std::string> results;  // With lists flattened. An empty name skips one.
    bool no_grad = false;
  };

  // Each result with the name of its cotangent.
  using Cotangents = std::map<std::string, std::string>;

  struct Backward {
    Cotangents from;
    std::vector<std::string> to;
    Cotangents second;  // If any, the gradients are differentiated once more.
  };

  Inputs inputs;
  std::optional<Inputs> warmup;
  std::vector<Step> steps;
  std::vector<std::string> outputs;
  std::optional<Backward> backward;
};

// A mistake is an Error that says where in the JSON it is. `name` gets the program's name as soon as that is known.
Program parse_program(std::string_view json, std::string& name);

}  // namespace shunt
