// Source to machine code, through NVRTC. It needs no GPU.
#pragma once

#include <string>

namespace shunt::cuda {

// The source may include the pointwise headers. `architecture` is a compute capability, such as 90.
std::string compile(const std::string& source, int architecture);

}  // namespace shunt::cuda
