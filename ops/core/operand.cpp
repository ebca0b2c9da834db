#include <array>

#include <shunt/ops/core/operand.h>

namespace shunt {

ScalarType promote_operands(Operands operands) {
  // Bool gives way to every other type, so it can stand for "none of this kind".
  ScalarType dimensioned = kBool;
  ScalarType dimensionless = kBool;
  ScalarType numbers = kBool;
  for (const Operand& operand : operands) {
    if (operand.tensor() == nullptr) {
      numbers = promote_types(numbers, operand.dtype() == kDouble ? kFloat : operand.dtype());
    } else {
      ScalarType& kind = operand.tensor()->spec.geometry.dim() > 0 ? dimensioned : dimensionless;
      kind = promote_types(kind, operand.dtype());
    }
  }
  const auto combine = [](ScalarType strong, ScalarType weak) { return can_cast(weak, strong) ? strong : weak; };
  return combine(dimensioned, combine(dimensionless, numbers));
}

}  // namespace shunt
