// 3x3 convolutions by Winograd's F(2x2, 3x3), which takes 16 products for four outputs where the plain way takes 36.
#pragma once

#include <shunt/ops/core/tensor.h>
#include <shunt/ops/shapes/windows.h>

namespace shunt::cpu {

// Fills `result` and gives true if the sizes make it pay and all is finite: an infinity would come out as NaN.
// With `backward`, `input` is the gradient of the convolution's output, and `result` that of its input.
bool convolve_by_winograd(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                          const Convolution& convolution, bool backward, const Tensor& result);

}  // namespace shunt::cpu
