// Whether a backend gives what the CPU gives.
#pragma once

#include <string>
#include <vector>

#include <shunt/dispatcher/operator.h>

namespace shunt {

struct Comparison {
  int64_t calls = 0;
  std::vector<std::string> problems;  // At most a few, each on one line.
};

// Runs an operator's samples as they are, strided, empty, in each dtype and in mixed ones, and their gradients.
// What the CPU refuses, the device must refuse. It restarts the random stream.
Comparison compare_with_cpu(const Operator& op, Device device);

}  // namespace shunt
