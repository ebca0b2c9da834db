// Random numbers, a batch at a time.
#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/philox.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/random.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

using philox::kCounters;

template <class T>
using Batch = std::array<T, kCounters * 16 / sizeof(T)>;

Batch<std::uint32_t> random_words(std::uint64_t seed, std::uint64_t draw, std::uint64_t batch) {
  Batch<std::uint32_t> words;
  for (std::uint32_t c = 0; c < kCounters; ++c) {
    const auto [first, second, third, fourth] = philox::words(seed, draw, batch, c);
    words[c] = first;
    words[kCounters + c] = second;
    words[(2 * kCounters) + c] = third;
    words[(3 * kCounters) + c] = fourth;
  }
  return words;
}

template <class T>
Batch<T> uniform_batch(int64_t seed, int64_t draw, int64_t batch, int digits) {
  const auto bits = std::bit_cast<Batch<philox::Bits<T>>>(random_words(seed, draw, batch));
  Batch<T> numbers;
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = philox::uniform<T>(bits[i], digits);
  return numbers;
}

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
  const int digits = philox::digits_of(normal ? scalar_type_of<T> : result.dtype());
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
