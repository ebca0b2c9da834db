// One number as an operator's argument. It keeps whether it is a bool, an integer or a float, as promotion needs.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include <shunt/dispatcher/tensor/scalar_type.h>

namespace shunt {

class Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  template <std::integral T>
  constexpr Scalar(T value)
      : integer_(static_cast<std::int64_t>(value)), type_(std::same_as<T, bool> ? kBool : kLong) {}
  template <std::floating_point T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)), type_(kDouble) {}
  constexpr Scalar(Half value) : Scalar(static_cast<float>(value)) {}
  constexpr Scalar(BFloat16 value) : Scalar(static_cast<float>(value)) {}

  // The element of that dtype at a host address.
  static Scalar load(const void* element, ScalarType type);
  void store(void* element, ScalarType type) const;

  // kBool, kLong or kDouble.
  constexpr ScalarType type() const { return type_; }
  constexpr bool is_floating() const { return type_ == kDouble; }
  constexpr bool is_bool() const { return type_ == kBool; }
  constexpr bool equals(double number) const { return to<double>() == number; }

  template <Element T>
  constexpr T to() const {
    return is_floating() ? convert_element<T>(real_) : convert_element<T>(integer_);
  }

  constexpr double toDouble() const { return to<double>(); }
  constexpr float toFloat() const { return to<float>(); }
  constexpr std::int64_t toLong() const { return to<std::int64_t>(); }
  constexpr bool toBool() const { return to<bool>(); }

  // Whether an element of that dtype can hold this number, rounding aside.
  bool fits(ScalarType type) const;

  constexpr Scalar operator-() const {
    return is_floating() ? Scalar(-real_) : Scalar(0 - static_cast<std::uint64_t>(integer_));
  }

 private:
  union {
    std::int64_t integer_;
    double real_;
  };
  ScalarType type_;
};

// Constrained, so that no plain number converts to a Scalar to get here.
template <std::same_as<Scalar> T>
std::string to_string(const T& value);

}  // namespace shunt
