// The CPU's compiler for graphs: the executor, with chains of pointwise operators fused.
#pragma once

#include <shunt/backends/cpu/elementwise.h>
#include <shunt/dispatcher/registration.h>

namespace shunt::cpu {

// Lets chains take in an operator, for as long as its present kernel on the CPU serves. That one runs these loops.
Registration register_fusable(std::string_view name, const ElementLoops* loops);

// After the CPU's kernels.
Registration register_fusion();

}  // namespace shunt::cpu
