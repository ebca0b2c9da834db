// Copies of whole tensors, for other kernels.
#pragma once

#include <shunt/ops/core/tensor.h>

namespace shunt::cpu {

// `from` broadcasts to `to`, and is converted to its dtype.
void copy_elements(const Tensor& to, const Tensor& from);
void fill_elements(const Tensor& to, const Scalar& value);

// The tensor itself if it is contiguous and of that dtype, else such a copy.
Tensor contiguous_as(const Tensor& tensor, ScalarType dtype);

// For a kernel that writes contiguous elements of one dtype: the result itself if it is like that, else a
// temporary that `finish` copies to it.
class Staged {
 public:
  Staged(const Tensor& result, ScalarType dtype);

  const Tensor& tensor() const { return aside_.defined() ? aside_ : result_; }
  template <class T>
  T* data() const {
    return tensor().raw_data<T>();
  }
  void finish() const {
    if (aside_.defined()) copy_elements(result_, aside_);
  }

 private:
  const Tensor& result_;
  Tensor aside_;
};

}  // namespace shunt::cpu
