// Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), keyed by the seed and counted by the
// draw and the position in it.
#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/lane_types.h>
#include <shunt/backends/cpu/threads.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/random.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

// The stream is made in batches of counters, of one size on every target.
constexpr int64_t kCounters = 64;

template <class T>
using Batch = std::array<T, kCounters * 16 / sizeof(T)>;

// Word w of counter c is at w * kCounters + c.
Batch<std::uint32_t> random_words(std::uint64_t seed, std::uint64_t draw, std::uint64_t batch) {
  Batch<std::uint32_t> words;
  for (std::uint32_t c = 0; c < kCounters; ++c) {
    auto x0 = static_cast<std::uint32_t>(batch * kCounters) + c;
    auto x1 = static_cast<std::uint32_t>((batch * kCounters) >> 32);
    auto x2 = static_cast<std::uint32_t>(draw);
    auto x3 = static_cast<std::uint32_t>(draw >> 32);
#pragma GCC unroll 10
    for (std::uint32_t round = 0; round < 10; ++round) {
      const auto high0 = static_cast<std::uint32_t>((std::uint64_t{0xD2511F53} * x0) >> 32);
      const auto high2 = static_cast<std::uint32_t>((std::uint64_t{0xCD9E8D57} * x2) >> 32);
      const std::uint32_t low0 = 0xD2511F53U * x0;
      x0 = high2 ^ x1 ^ (static_cast<std::uint32_t>(seed) + (round * 0x9E3779B9U));
      x1 = 0xCD9E8D57U * x2;
      x2 = high0 ^ x3 ^ (static_cast<std::uint32_t>(seed >> 32) + (round * 0xBB67AE85U));
      x3 = low0;
    }
    words[c] = x0;
    words[kCounters + c] = x1;
    words[(2 * kCounters) + c] = x2;
    words[(3 * kCounters) + c] = x3;
  }
  return words;
}

// Multiples of 2^-digits in [0, 1), so that rounding to a type with that many digits never gives 1.
template <class T>
Batch<T> uniform_batch(int64_t seed, int64_t draw, int64_t batch, int digits) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const auto bits = std::bit_cast<Batch<Bits>>(random_words(seed, draw, batch));
  const T unit = T{1} / static_cast<T>(Bits{1} << digits);
  Batch<T> numbers;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = static_cast<T>(static_cast<std::make_signed_t<Bits>>(bits[i] >> ((8 * sizeof(T)) - digits))) * unit;
  }
  return numbers;
}

// Box and Muller: each number in the first half is a radius, and its partner in the second an angle.
template <class T>
void make_normal(Batch<T>& numbers) {
  T* radii = numbers.data();
  T* angles = radii + (numbers.size() / 2);
  for (std::size_t i = 0; i < numbers.size() / 2; i += Pack<T>::kLanes) {
    const Pack<T> radius = sqrt(-2 * log(1 - Pack<T>::load(radii + i)));
    const Pack<T> angle = Pack<T>::load(angles + i) * (2 * std::numbers::pi);
    (radius * cos(angle)).store(radii + i);
    (radius * sin(angle)).store(angles + i);
  }
}

template <class T>
void draw_as(int64_t seed, int64_t draw, bool normal, const Tensor& result) {
  constexpr auto kSize = static_cast<int64_t>(Batch<T>().size());
  const int narrow = result.dtype() == kHalf ? 11 : 8;
  const int digits = is_half(result.dtype()) && !normal ? narrow : std::numeric_limits<T>::digits;
  const Staged staged(result, scalar_type_of<T>);
  parallel_for((result.numel() + kSize - 1) / kSize, 8 * kSize, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t batch = begin; batch < end; ++batch) {
      Batch<T> numbers = uniform_batch<T>(seed, draw, batch, digits);
      if (normal) make_normal<T>(numbers);
      std::copy_n(numbers.begin(), std::min(kSize, result.numel() - (batch * kSize)),
                  staged.data<T>() + (batch * kSize));
    }
  });
  staged.finish();
}

void draw_floats(int64_t seed, int64_t draw, bool normal, const Tensor& result) {
  visit_floating_lanes(result.dtype(), [&]<class T>() { draw_as<T>(seed, draw, normal, result); });
}

// Taking 64 bits modulo the range favours no number by more than range / 2^64.
void integers_into(int64_t seed, int64_t draw, std::uint64_t low, std::uint64_t range, const Tensor& result) {
  constexpr auto kSize = static_cast<int64_t>(Batch<std::uint64_t>().size());
  parallel_for((result.numel() + kSize - 1) / kSize, 16 * kSize, [&](int64_t begin, int64_t end) {
    for (int64_t batch = begin; batch < end; ++batch) {
      const auto bits = std::bit_cast<Batch<std::uint64_t>>(random_words(seed, draw, batch));
      auto* numbers = result.raw_data<std::uint64_t>() + (batch * kSize);
      for (int64_t i = 0; i < std::min(kSize, result.numel() - (batch * kSize)); ++i)
        numbers[i] = low + (bits[i] % range);
    }
  });
}

// Fisher and Yates.
void shuffle_into(int64_t seed, int64_t draw, const Tensor& result) {
  auto* order = result.raw_data<int64_t>();
  Batch<std::uint64_t> bits{};
  for (std::size_t i = 0; std::cmp_less(i, result.numel()); ++i) {
    if (i % bits.size() == 0) bits = std::bit_cast<Batch<std::uint64_t>>(random_words(seed, draw, i / bits.size()));
    const std::size_t other = bits[i % bits.size()] % (i + 1);
    order[i] = static_cast<int64_t>(i);
    std::swap(order[i], order[other]);
  }
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(draw_floats);
HWY_EXPORT(integers_into);
HWY_EXPORT(shuffle_into);

void draw_integers(IntArrayRef /*size*/, int64_t low, int64_t high, int64_t seed, int64_t draw,
                   std::optional<Device> /*device*/, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(integers_into)(seed, draw, low, high - low, result);
}

void draw_uniform(IntArrayRef /*size*/, int64_t seed, int64_t draw, std::optional<ScalarType> /*dtype*/,
                  std::optional<Device> /*device*/, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(draw_floats)(seed, draw, false, result);
}

void draw_normal(IntArrayRef /*size*/, int64_t seed, int64_t draw, std::optional<ScalarType> /*dtype*/,
                 std::optional<Device> /*device*/, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(draw_floats)(seed, draw, true, result);
}

void draw_permutation(int64_t /*n*/, int64_t seed, int64_t draw, std::optional<Device> /*device*/,
                      const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(shuffle_into)(seed, draw, result);
}

}  // namespace shunt::cpu
#endif
