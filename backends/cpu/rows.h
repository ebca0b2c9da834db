// One dimension of a tensor as contiguous rows, so that a kernel along a dimension is a function of one row.
#pragma once

#include <shunt/backends/cpu/threads.h>
#include <shunt/ops/core/tensor.h>

namespace shunt::cpu {

// The rows come in row-major order of the other dimensions. They are a copy only where they have to be.
class Rows {
 public:
  static Rows reading(const Tensor& tensor, int64_t dim, ScalarType dtype);
  // Call `finish` once they are written.
  static Rows writing(const Tensor& tensor, int64_t dim, ScalarType dtype) { return {tensor, dim, dtype}; }
  void finish() const;

  int64_t count() const { return count_; }
  int64_t length() const { return length_; }
  template <class T>
  T* row(int64_t index) const {
    return reinterpret_cast<T*>(data_) + (index * length_);
  }

  // Calls `visit(index)` for each row. `cost` is the work of one element.
  template <class Visit>
  void for_each(int64_t cost, const Visit& visit) const {
    parallel_for(count_, (length_ + 16) * cost, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) visit(index);
    });
  }

 private:
  Rows(const Tensor& tensor, int64_t dim, ScalarType dtype);

  const Tensor& tensor_;
  Tensor aside_;
  std::byte* data_;
  int64_t length_ = 1;
  int64_t count_ = 1;
};

}  // namespace shunt::cpu
