#include <cmath>
#include <limits>

#include <shunt/dispatcher/base/text.h>
#include <shunt/dispatcher/tensor/scalar.h>
#include <shunt/dispatcher/tensor/visit_dtype.h>

namespace shunt {

Scalar Scalar::load(const void* element, ScalarType type) {
  if (type == kBool) return *static_cast<const std::uint8_t*>(element) != 0;
  return visit_dtype(type, [&]<class T>() { return Scalar(*static_cast<const T*>(element)); });
}

void Scalar::store(void* element, ScalarType type) const {
  visit_dtype(type, [&]<class T>() { *static_cast<T*>(element) = to<T>(); });
}

bool Scalar::fits(ScalarType type) const {
  return visit_dtype(type, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::same_as<T, bool>) {
      return true;
    } else if constexpr (std::integral<T>) {
      // As in ATen, a negative integer may wrap into uint8.
      const std::int64_t lowest = Limits::is_signed || is_floating() ? Limits::min() : -std::int64_t{Limits::max()};
      if (!is_floating()) return integer_ >= lowest && integer_ <= Limits::max();
      return real_ >= static_cast<double>(lowest) && real_ < static_cast<double>(Limits::max()) + 1;
    } else {
      return !std::isfinite(to<double>()) || std::isfinite(static_cast<double>(to<T>()));
    }
  });
}

template <std::same_as<Scalar> T>
std::string to_string(const T& value) {
  if (value.is_bool()) return value.template to<bool>() ? "true" : "false";
  return value.is_floating() ? to_string(value.template to<double>()) : to_string(value.template to<std::int64_t>());
}
template std::string to_string(const Scalar&);

}  // namespace shunt
