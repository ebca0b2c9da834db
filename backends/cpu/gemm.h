// The product of two matrices with any strides.
#pragma once

#include <cstdint>

#include <shunt/backends/cpu/matrix.h>

namespace shunt::cpu {

// c = a * b, or with `accumulate` c += a * b. a is rows x depth, b is depth x columns, and c's rows are contiguous.
template <class T>
struct Product {
  Matrix<const T> a;
  Matrix<const T> b;
  Matrix<T> c;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  bool accumulate;
};

// For float, double, int32 and int64.
template <class T>
void gemm(const Product<T>& product);

}  // namespace shunt::cpu
