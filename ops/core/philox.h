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

constexpr std::array<std::uint32_t, 4> words(std::uint64_t seed, std::uint64_t draw, std::uint64_t batch,
                                             std::uint32_t counter) {
  auto x0 = static_cast<std::uint32_t>(batch * kCounters) + counter;
  auto x1 = static_cast<std::uint32_t>((batch * kCounters) >> 32);
  auto x2 = static_cast<std::uint32_t>(draw);
  auto x3 = static_cast<std::uint32_t>(draw >> 32);
#ifndef __CUDACC__
#pragma GCC unroll 10
#endif
  for (std::uint32_t round = 0; round < 10; ++round) {
    const auto high0 = static_cast<std::uint32_t>((std::uint64_t{0xD2511F53} * x0) >> 32);
    const auto high2 = static_cast<std::uint32_t>((std::uint64_t{0xCD9E8D57} * x2) >> 32);
    const std::uint32_t low0 = 0xD2511F53U * x0;
    x0 = high2 ^ x1 ^ (static_cast<std::uint32_t>(seed) + (round * 0x9E3779B9U));
    x1 = 0xCD9E8D57U * x2;
    x2 = high0 ^ x3 ^ (static_cast<std::uint32_t>(seed >> 32) + (round * 0xBB67AE85U));
    x3 = low0;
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
