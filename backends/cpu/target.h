// Which vector instructions the kernels are built for, and which of them run. Include it before Highway.
#pragma once

#include <string>

// Each target is one more copy of every loop. These leave AVX-512, AVX2 and plain code on x86, and NEON on Arm,
// whose scalable vectors cannot be members of a struct.
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR)

namespace shunt::cpu {

// The best that the processor has, unless SHUNT_CPU_TARGET names a lesser one: "avx2" or "plain".
void choose_target();
std::string target_name();

}  // namespace shunt::cpu
