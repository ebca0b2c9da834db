// The ten dtypes, and how two of them combine.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <shunt/dispatcher/tensor/half.h>

namespace shunt {

// In the order of promotion: bool, then the integers, then the floating types.
enum class ScalarType : std::uint8_t { Bool, Byte, Char, Short, Int, Long, Half, BFloat16, Float, Double };
inline constexpr std::size_t kScalarTypes = 10;

inline constexpr ScalarType kBool = ScalarType::Bool;
inline constexpr ScalarType kByte = ScalarType::Byte, kUInt8 = kByte;
inline constexpr ScalarType kChar = ScalarType::Char, kInt8 = kChar;
inline constexpr ScalarType kShort = ScalarType::Short, kInt16 = kShort;
inline constexpr ScalarType kInt = ScalarType::Int, kInt32 = kInt;
inline constexpr ScalarType kLong = ScalarType::Long, kInt64 = kLong;
inline constexpr ScalarType kHalf = ScalarType::Half, kFloat16 = kHalf;
inline constexpr ScalarType kBFloat16 = ScalarType::BFloat16;
inline constexpr ScalarType kFloat = ScalarType::Float, kFloat32 = kFloat;
inline constexpr ScalarType kDouble = ScalarType::Double, kFloat64 = kDouble;

template <class... Types>
struct TypeList {
  template <class T>
  static constexpr std::size_t index_of() {
    std::size_t index = 0;
    static_cast<void>(((std::same_as<T, Types> || (++index, false)) || ...));
    return index;
  }
  static constexpr std::array<std::uint8_t, sizeof...(Types)> kSizes{sizeof(Types)...};
};

// The C++ type of each dtype's elements, in the enum's order.
using ElementTypes =
    TypeList<bool, std::uint8_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t, Half, BFloat16, float, double>;

template <class T>
concept Element = ElementTypes::index_of<T>() < kScalarTypes;

template <Element T>
inline constexpr auto scalar_type_of = static_cast<ScalarType>(ElementTypes::index_of<T>());

constexpr std::int64_t element_size(ScalarType type) { return ElementTypes::kSizes[static_cast<std::size_t>(type)]; }
constexpr bool is_floating(ScalarType type) { return type >= kHalf; }
constexpr bool is_half(ScalarType type) { return type == kHalf || type == kBFloat16; }

// 0 for bool, 1 for the integers, 2 for the floating types.
constexpr int category(ScalarType type) { return is_floating(type) ? 2 : static_cast<int>(type != kBool); }

// Whether a result of one type may be written to a tensor of another.
constexpr bool can_cast(ScalarType from, ScalarType to) { return category(from) <= category(to); }

constexpr ScalarType promote_types(ScalarType a, ScalarType b) {
  const ScalarType low = a < b ? a : b;
  const ScalarType high = a < b ? b : a;
  if (low == kByte && high == kChar) return kShort;
  if (low == kHalf && high == kBFloat16) return kFloat;
  return high;
}

// One element as another type. Floats reach the narrow integers through int64, so that they wrap as in ATen.
template <Element To, class From>
constexpr To convert_element(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (std::same_as<To, bool>) {
    return value != 0;
  } else if constexpr (std::integral<To> && !std::integral<From>) {
    // Out of range, the cast is undefined; this gives what x86 does.
    const auto wide = static_cast<double>(value);
    return static_cast<To>(wide >= -0x1p63 && wide < 0x1p63 ? static_cast<std::int64_t>(wide) : INT64_MIN);
  } else if constexpr (is_half(scalar_type_of<To>)) {
    return To(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

// "float32", "int64", ...
std::string to_string(ScalarType type);
// "f32", "i64", ...: the form of samples and traces.
std::string_view short_name(ScalarType type);
// Takes either form.
std::optional<ScalarType> parse_scalar_type(std::string_view name);

}  // namespace shunt
