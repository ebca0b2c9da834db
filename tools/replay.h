// A failed trial as a program for `shunt run`.
#pragma once

#include <string>

#include <shunt/ops/check/against_cpu.h>

namespace shunt::tools {

// It runs nothing but on the CPU.
std::string replay_of(const Trial& trial);

}  // namespace shunt::tools
