// The two 16-bit floating types. They only store: arithmetic happens in float.
// The conversions round to nearest even and are plain integer code, so loops over them vectorize.
#pragma once

#include <bit>
#include <cstdint>

namespace shunt {

// IEEE 754 binary16.
struct Half {
  Half() = default;
  constexpr Half(float value) : bits(narrow(std::bit_cast<std::uint32_t>(value))) {}

  constexpr operator float() const {
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const std::uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00U ? 2 * kRebias : kRebias);
    const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
    return std::bit_cast<float>(((bits & 0x8000U) << 16) | (magnitude < 0x400U ? subnormal : normal));
  }

  std::uint16_t bits;

 private:
  static constexpr std::uint32_t kRebias = (127U - 15U) << 23;

  static constexpr std::uint16_t narrow(std::uint32_t wide) {
    const std::uint32_t magnitude = wide & 0x7FFFFFFFU;
    const std::uint32_t normal = (magnitude - kRebias + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
    // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so this addition does the rounding.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0xFFFFU;
    const std::uint32_t finite = magnitude < 0x38800000U ? subnormal : normal;
    const std::uint32_t beyond = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    return static_cast<std::uint16_t>(((wide >> 16) & 0x8000U) | (magnitude < 0x47800000U ? finite : beyond));
  }
};

// The upper half of a float.
struct BFloat16 {
  BFloat16() = default;
  constexpr BFloat16(float value) : bits(narrow(std::bit_cast<std::uint32_t>(value))) {}

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;

 private:
  static constexpr std::uint16_t narrow(std::uint32_t wide) {
    const bool nan = (wide & 0x7FFFFFFFU) > 0x7F800000U;
    return static_cast<std::uint16_t>(nan ? 0x7FC0U : (wide + 0x7FFFU + ((wide >> 16) & 1U)) >> 16);
  }
};

}  // namespace shunt
