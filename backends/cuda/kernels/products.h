// The two ways to multiply matrices.
#pragma once

#include <shunt/backends/cuda/runtime/work.h>

namespace shunt::cuda {

// result = alpha * left * right + beta * addend, for matrices or batches of them. The result is contiguous.
struct Product {
  int64_t batch() const { return result.dim() == 3 ? result.size(0) : 1; }

  Tensor left;
  Tensor right;
  Tensor addend;  // Undefined, or of the result's sizes.
  Scalar alpha;
  Scalar beta;
  Tensor result;
};

// For floating dtypes. False if cuBLAS has no kernel for it.
bool multiply_in_cublas(Work& work, const Product& product);

bool is_tf32_allowed();

}  // namespace shunt::cuda
