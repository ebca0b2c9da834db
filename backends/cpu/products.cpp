// The matrix product operators.
#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/gemm.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/make_tensor.h>

#include "operators_cpu.h"

namespace shunt {
namespace {

// One matrix of a batch, or the only one.
template <class T>
cpu::Matrix<T> matrix_of(const Tensor& tensor, int64_t index) {
  const IntArrayRef strides = tensor.strides();
  return {tensor.raw_data<T>() + (index * strides[0]), strides[strides.size() - 2], strides.back()};
}

// All three have a dtype that kernels compute in, and the result is contiguous.
void multiply(const Tensor& left, const Tensor& right, const Tensor& result, bool accumulate) {
  const int64_t rows = left.size(-2);
  const int64_t depth = left.size(-1);
  const int64_t columns = right.size(-1);
  visit_lanes(result.dtype(), [&]<class T>() {
    cpu::parallel_for(result.dim() == 3 ? result.size(0) : 1, (rows * columns * depth / 16) + 64,
                      [&](int64_t begin, int64_t end) {
                        for (int64_t i = begin; i < end; ++i) {
                          cpu::gemm<T>({matrix_of<const T>(left, i), matrix_of<const T>(right, i),
                                        matrix_of<T>(result, i), rows, columns, depth, accumulate});
                        }
                      });
  });
}

void multiply_widened(const Tensor& left, const Tensor& right, const Tensor& result, bool accumulate) {
  if (left.dtype() == result.dtype()) return multiply(left, right, result, accumulate);
  multiply(cpu::contiguous_as(left, result.dtype()), cpu::contiguous_as(right, result.dtype()), result, accumulate);
}

}  // namespace

void cpu::mm(const Tensor& self, const Tensor& mat2, const Tensor& result) {
  const Staged staged(result, lane_type(result.dtype()));
  multiply_widened(self, mat2, staged.tensor(), false);
  staged.finish();
}

void cpu::addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta, const Scalar& alpha,
                const Tensor& result) {
  const Staged staged(result, lane_type(result.dtype()));
  const Tensor& sum = staged.tensor();
  if (alpha.equals(1) && beta.equals(1)) {
    copy_elements(sum, self);
    multiply_widened(mat1, mat2, sum, true);
  } else {
    multiply_widened(mat1, mat2, sum, false);
    const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
    const auto factor = [&](const Scalar& number) {
      if (sum.is_floating_point()) return Scalar(number.to<double>());
      return sum.dtype() == kInt ? Scalar(number.to<std::int32_t>()) : number.to<int64_t>();
    };
    sum.mul_(factor(alpha));
    if (!beta.equals(0)) sum.add_(self, factor(beta));
  }
  staged.finish();
}

}  // namespace shunt
