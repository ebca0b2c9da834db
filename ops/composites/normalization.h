// The statistics of _normalize, made of operators and so differentiable.
#pragma once

#include <shunt/ops/core/tensor.h>

namespace shunt {

// Of each channel of an input [N, C, L]. The mean is 0 unless it is centered.
struct ChannelStatistics {
  ChannelStatistics(const Tensor& input, bool centered, double eps);

  Tensor mean;
  Tensor variance;
  Tensor rstd;
};

}  // namespace shunt
