// The two ways to convolve.
#pragma once

#include <cstdint>

#include <shunt/backends/cuda/runtime/work.h>
#include <shunt/ops/shapes/windows.h>

namespace shunt::cuda {

// Three contiguous tensors with elements, of which one is to be made from the others.
struct ConvolutionProblem {
  enum class Unknown : std::uint8_t { Output, Input, Weight };

  Unknown unknown;
  Tensor input;
  Tensor weight;
  Tensor output;
  Convolution convolution;
};

// False for integers, more than three dimensions, and whatever else cuDNN has no kernel for.
bool convolve_in_cudnn(Work& work, const ConvolutionProblem& problem);

}  // namespace shunt::cuda
