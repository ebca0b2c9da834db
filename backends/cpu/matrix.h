// A matrix with any strides, on memory that it does not own.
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

}  // namespace shunt::cpu
