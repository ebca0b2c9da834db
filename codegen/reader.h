// YAML files to a checked model. Any mistake is an Error that gives file, line and column.
#pragma once

#include <string>
#include <vector>

#include "model.h"

namespace shunt::codegen {

// `backends` are the keys that `dispatch` may name, besides the composite ones.
Model read_model(const std::vector<std::string>& paths, const std::vector<std::string>& backends);

// Adds the kernels that a backend's own file lists to their records, and gives the backend's key.
std::string read_kernels(const std::string& path, Model& model);

}  // namespace shunt::codegen
