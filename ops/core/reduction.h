// What a loss does with its elements. Operators take it as an int, as ATen's do.
#pragma once

#include <cstdint>

namespace shunt::Reduction {  // ATen's spelling.

inline constexpr std::int64_t None = 0, Mean = 1, Sum = 2;

}  // namespace shunt::Reduction
