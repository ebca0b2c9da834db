// Copying a rectangle of elements between any two dtypes and strides.
#pragma once

#include <shunt/backends/cpu/loop_nest.h>

namespace shunt::cpu {

// The two do not overlap, unless they are the same.
void convert_block(const Block& to, const Block& from, int64_t rows, int64_t columns);

}  // namespace shunt::cpu
