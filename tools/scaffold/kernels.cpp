// A kernel fills a result that is already checked and allocated. Its arguments may have any strides and dtypes.
#include <shunt/ops/fallback/cpu_fallback.h>

#include "operators_scaffold.h"

namespace shunt::scaffold_backend {
namespace {

float& at(const Tensor& matrix, int64_t row, int64_t column) {
  // The block is what `Memory::allocate` gave.
  auto* block = reinterpret_cast<float*>(matrix.storage()->data());
  return block[matrix.storage_offset() + (row * matrix.stride(0)) + (column * matrix.stride(1))];
}

}  // namespace

void multiply(const Tensor& self, const Tensor& mat2, const Tensor& result) {
  if (result.dtype() != kFloat) return fill_on_cpu("mm", {self, mat2, result});
  for (int64_t i = 0; i < result.size(0); ++i) {
    for (int64_t j = 0; j < result.size(1); ++j) {
      float sum = 0;
      for (int64_t k = 0; k < self.size(1); ++k) sum += at(self, i, k) * at(mat2, k, j);
      at(result, i, j) = sum;
    }
  }
}

}  // namespace shunt::scaffold_backend
