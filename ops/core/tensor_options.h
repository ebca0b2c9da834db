// What a factory is told about its result: `zeros({2, 3}, kFloat64)`, `zeros({2, 3}, x.options().device(kMeta))`.
#pragma once

#include <optional>

#include <shunt/dispatcher/backend.h>
#include <shunt/dispatcher/tensor/scalar_type.h>

namespace shunt {

class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  TensorOptions(Device device) : device_(device) {}

  TensorOptions dtype(ScalarType dtype) const { return with(&TensorOptions::dtype_, dtype); }
  TensorOptions device(Device device) const { return with(&TensorOptions::device_, device); }
  TensorOptions requires_grad(bool needed) const { return with(&TensorOptions::requires_grad_, needed); }

  std::optional<ScalarType> dtype_opt() const { return dtype_; }
  std::optional<Device> device_opt() const { return device_; }
  bool requires_grad() const { return requires_grad_; }

 private:
  template <class Field, class T>
  TensorOptions with(Field TensorOptions::* field, T value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  bool requires_grad_ = false;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions device(Device place) { return place; }
inline TensorOptions requires_grad(bool needed = true) { return TensorOptions().requires_grad(needed); }

}  // namespace shunt
