// From the model to files. `name` is what the set of operators is called: it names files, and `register_NAME()`.
#pragma once

#include <string>

#include "model.h"
#include "output.h"

namespace shunt::codegen {

// NAME.h, which declares every operator. For the built-in ones it gathers a header for each, and there are methods.
void emit_headers(const Model& model, const std::string& name, Output& output);

// STEM_operators.cpp for each YAML file: calls, rules, formulas and definitions. NAME_composites.h declares the
// composite kernels and the function that defines it all.
void emit_definitions(const Model& model, const std::string& name, Output& output);

// For a backend such as CPU: NAME_cpu.h declares its kernels, and NAME_cpu.cpp registers them. For the CPU and each
// YAML file, STEM_cpu_elements.inc has the arithmetic of its pointwise operators, and STEM_cpu_elements.cpp makes loops
// of that.
void emit_backend(const Model& model, const std::string& name, const std::string& key, Output& output);

// NAME.md
void emit_reference(const Model& model, const std::string& name, Output& output);

}  // namespace shunt::codegen
