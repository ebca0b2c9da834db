// The product of two matrices with any strides.
#pragma once

#include <cstdint>
#include <type_traits>

#include <shunt/backends/cpu/convert.h>

namespace shunt::cpu {

template <class T>
struct Matrix {
  T* at(std::int64_t row, std::int64_t column) const { return data + (row * row_stride) + (column * column_stride); }
  Matrix from(std::int64_t row, std::int64_t column) const { return {at(row, column), row_stride, column_stride}; }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
  operator Matrix<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, row_stride, column_stride};
  }

  T* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

template <class T, class Source>
void copy_matrix(Matrix<T> to, Matrix<Source> from, std::int64_t rows, std::int64_t columns) {
  const auto block = [](auto matrix) {
    return Block{reinterpret_cast<std::byte*>(const_cast<T*>(matrix.data)), scalar_type_of<T>, matrix.row_stride,
                 matrix.column_stride};
  };
  convert_block(block(to), block(from), rows, columns);
}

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
