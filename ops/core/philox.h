// The bits behind every random draw, on any backend: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), keyed by
// the seed and counted by the draw and the position in it.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <shunt/dispatcher/tensor/scalar_type.h>

namespace shunt::philox {

// A draw is a run of batches. In a batch, word w of counter c is at w * kCounters + c.
// Normal numbers are Box and Muller's: each in the first half of a batch is a radius, and its partner an angle.
inline constexpr std::int64_t kCounters = 64;

inline constexpr std::uint32_t kRounds = 10;
inline constexpr std::uint32_t kFirstFactor = 0xD2511F53;
inline constexpr std::uint32_t kThirdFactor = 0xCD9E8D57;

// One of the two words of a round's key.
constexpr std::uint32_t round_key(std::uint64_t seed, std::uint32_t round, int word) {
  return static_cast<std::uint32_t>(seed >> (32 * word)) + (round * (word == 0 ? 0x9E3779B9U : 0xBB67AE85U));
}

constexpr std::array<std::uint32_t, 4> words(std::uint64_t seed, std::uint64_t draw, std::uint64_t batch,
                                             std::uint32_t counter) {
  auto x0 = static_cast<std::uint32_t>(batch * kCounters) + counter;
  auto x1 = static_cast<std::uint32_t>((batch * kCounters) >> 32);
  auto x2 = static_cast<std::uint32_t>(draw);
  auto x3 = static_cast<std::uint32_t>(draw >> 32);
  for (std::uint32_t round = 0; round < kRounds; ++round) {
    const std::uint64_t first = std::uint64_t{kFirstFactor} * x0;
    const std::uint64_t third = std::uint64_t{kThirdFactor} * x2;
    x0 = static_cast<std::uint32_t>(third >> 32) ^ x1 ^ round_key(seed, round, 0);
    x1 = static_cast<std::uint32_t>(third);
    x2 = static_cast<std::uint32_t>(first >> 32) ^ x3 ^ round_key(seed, round, 1);
    x3 = static_cast<std::uint32_t>(first);
  }
  return {x0, x1, x2, x3};
}

// A float takes one word, and a double or an integer two adjacent ones.
template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

// The binary digits of a uniform number of that dtype.
constexpr int digits_of(ScalarType dtype) {
  if (is_half(dtype)) return dtype == kHalf ? 11 : 8;
  return dtype == kFloat ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits;
}

// A multiple of 2^-digits in [0, 1), so that rounding to a type with that many digits never gives 1.
template <class T>
constexpr T uniform(Bits<T> bits, int digits) {
  const T unit = T{1} / static_cast<T>(Bits<T>{1} << digits);
  return static_cast<T>(static_cast<std::make_signed_t<Bits<T>>>(bits >> ((8 * sizeof(T)) - digits))) * unit;
}

}  // namespace shunt::philox
