// The CPU's compiler for graphs: the executor, with chains of pointwise operators fused.
#pragma once

#include <shunt/backends/cpu/fused_loop.h>
#include <shunt/dispatcher/registration.h>

namespace shunt::cpu {

// Lets chains take in an operator, for as long as its present kernel on the CPU serves. That one does this arithmetic.
Registration register_fusable(std::string_view name, const Arithmetic& arithmetic);

// After the CPU's kernels.
Registration register_fusion();

}  // namespace shunt::cpu
