// The softmax loops, for other kernels.
#pragma once

#include <shunt/backends/cpu/reductions.h>

namespace shunt::cpu {

// Along the middle of contiguous elements, in float or double.
struct SoftmaxLoops {
  void (*forward)(const void* input, Middle middle, void* result);
  void (*backward)(const void* grad, const void* output, Middle middle, void* result);
};

SoftmaxLoops softmax_loops(ScalarType lanes, bool logarithm);

}  // namespace shunt::cpu
