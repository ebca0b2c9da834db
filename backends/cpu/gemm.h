// The product of two matrices with any strides.
#pragma once

#include <cstdint>

namespace shunt::cpu {

template <class T>
struct Matrix {
  T* at(std::int64_t row, std::int64_t column) const { return data + (row * row_stride) + (column * column_stride); }
  Matrix from(std::int64_t row, std::int64_t column) const { return {at(row, column), row_stride, column_stride}; }

  T* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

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

// For float, double, int32 and int64. No size is 0.
template <class T>
void gemm(const Product<T>& product);

}  // namespace shunt::cpu
