// An input of a pointwise operator, which is a tensor or a number that never becomes one, and ATen's promotion.
#pragma once

#include <initializer_list>

#include <shunt/ops/core/tensor.h>

namespace shunt {

// Borrows, and so lives only as long as a call.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(tensor.impl()) {}
  Operand(const Scalar& number) : number_(&number) {}

  // Exactly one of the two is null.
  const TensorImpl* tensor() const { return tensor_; }
  const Scalar* number() const { return number_; }
  ScalarType dtype() const { return tensor_ != nullptr ? tensor_->spec.dtype : number_->type(); }

 private:
  const TensorImpl* tensor_ = nullptr;
  const Scalar* number_ = nullptr;
};

using Operands = std::initializer_list<Operand>;

ScalarType promote_operands(Operands operands);

// Tensors with dimensions decide. Tensors without, and after them numbers, count only if their category is higher.
inline ScalarType result_type(Operands operands) {
  const Operand& first = *operands.begin();
  const ScalarType type = first.dtype();
  bool settled = first.tensor() != nullptr;
  for (const Operand& operand : operands) {
    settled &= operand.tensor() != nullptr ? operand.dtype() == type : can_cast(operand.dtype(), type);
  }
  return settled ? type : promote_operands(operands);
}

}  // namespace shunt
