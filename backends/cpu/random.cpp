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

#if HWY_TARGET == HWY_SCALAR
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
#else
// philox::words, which the compiler would vectorize with a shuffle around each product. Here a word is the lower half
// of a lane, whatever the upper one holds.
Batch<std::uint32_t> random_words(std::uint64_t seed, std::uint64_t draw, std::uint64_t batch) {
  using Words = Pack<std::uint32_t>;
  using Wide = Pack<std::uint64_t>;
  const auto narrow = [](Wide x) SHUNT_VECTOR { return hn::BitCast(Words::kTag, x.raw); };
  const auto upper = [](Wide x) SHUNT_VECTOR { return Wide(hn::ShiftRight<32>(x.raw)); };
  const auto scramble = [&](std::array<Wide, 4>& x, std::uint32_t round) SHUNT_VECTOR {
    const Wide first = hn::MulEven(narrow(x[0]), Words(philox::kFirstFactor).raw);
    const Wide third = hn::MulEven(narrow(x[2]), Words(philox::kThirdFactor).raw);
    x[0] = upper(third) ^ (x[1] ^ Wide(philox::round_key(seed, round, 0)));
    x[1] = third;
    x[2] = upper(first) ^ (x[3] ^ Wide(philox::round_key(seed, round, 1)));
    x[3] = first;
  };
  const Wide lanes = hn::Iota(Wide::kTag, 0);
  Batch<std::uint32_t> words;
  for (int64_t c = 0; c < kCounters; c += Words::kLanes) {
    const Wide counters = lanes + lanes + ((batch * kCounters) + c);
    std::array<Wide, 4> even{counters, upper(counters), draw, draw >> 32};
    std::array<Wide, 4> odd{counters + 1, upper(counters), draw, draw >> 32};
#pragma GCC unroll 10
    for (std::uint32_t round = 0; round < philox::kRounds; ++round) {
      scramble(even, round);
      scramble(odd, round);
    }
#pragma GCC unroll 4
    for (int64_t w = 0; w < 4; ++w)
      Words(hn::OddEven(narrow(hn::ShiftLeft<32>(odd[w].raw)), narrow(even[w]))).store(&words[(w * kCounters) + c]);
  }
  return words;
}
#endif

template <class T>
Batch<T> uniform_batch(int64_t seed, int64_t draw, int64_t batch, int digits) {
  const auto bits = std::bit_cast<Batch<philox::Bits<T>>>(random_words(seed, draw, batch));
  Batch<T> numbers;
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = philox::uniform<T>(bits[i], digits);
  return numbers;
}

// Both polynomials are minimax, with relative errors under 3e-8. This takes only normal, positive numbers.
HWY_INLINE Pack<float> log_of_normal(Pack<float> x) {
  using Bits = Pack<std::int32_t>;
  // x = 2^n (1 + r), where 1 + r is within a factor of sqrt(2) of 1.
  const Bits bits = hn::BitCast(Bits::kTag, x.raw);
  const auto n = hn::ShiftRight<23>((bits - std::bit_cast<std::int32_t>(1 / std::numbers::sqrt2_v<float>)).raw);
  const Pack<float> r = Pack<float>(hn::BitCast(x.kTag, hn::Sub(bits.raw, hn::ShiftLeft<23>(n)))) - 1;
  const Pack<float> rest = polynomial(r, -0.499999916, 0.333339502, -0.250017552, 0.199620721, -0.165705083,
                                      0.149179739, -0.14307521, 0.087348411);
  return (Pack<float>(hn::ConvertTo(x.kTag, n)) * std::numbers::ln2) + ((rest * (r * r)) + r);
}
HWY_INLINE Pack<double> log_of_normal(Pack<double> x) { return log(x); }

// sin(pi x), from -1/2 to 1/2.
HWY_INLINE Pack<float> sin_pi(Pack<float> x) {
  return x * polynomial(x * x, 3.14159264, -5.16770968, 2.55006973, -0.598242126, 0.077560387);
}
HWY_INLINE Pack<double> sin_pi(Pack<double> x) { return sin(x * std::numbers::pi); }

template <class T>
void make_normal(Batch<T>& numbers) {
  T* radii = numbers.data();
  T* angles = radii + (numbers.size() / 2);
  for (std::size_t i = 0; i < numbers.size() / 2; i += Pack<T>::kLanes)
    sqrt(-2 * log_of_normal(1 - Pack<T>::load(radii + i))).store(radii + i);
  for (std::size_t i = 0; i < numbers.size() / 2; i += Pack<T>::kLanes) {
    const Pack<T> radius = Pack<T>::load(radii + i);
    // For u turns, the cosine is sin(pi t), and the sine is cos(pi t) with the sign of `side`.
    const Pack<T> side = 1 - (2 * Pack<T>::load(angles + i));
    const Pack<T> t = abs(side) - 0.5;
    (radius * sin_pi(t)).store(radii + i);
    (radius * sin_pi(Pack<T>(hn::CopySignToAbs((0.5 - abs(t)).raw, side.raw)))).store(angles + i);
  }
}

template <class T>
void draw_as(int64_t seed, int64_t draw, bool normal, const Tensor& result) {
  constexpr auto kSize = static_cast<int64_t>(Batch<T>().size());
  const int digits = philox::digits_of(normal ? scalar_type_of<T> : result.dtype());
  const Staged staged(result, scalar_type_of<T>);
  parallel_for((result.numel() + kSize - 1) / kSize, 4 * kSize, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t batch = begin; batch < end; ++batch) {
      Batch<T> numbers = uniform_batch<T>(seed, draw, batch, digits);
      if (normal) make_normal<T>(numbers);
      T* to = staged.data<T>() + (batch * kSize);
      for_each_pack<T>(std::min(kSize, result.numel() - (batch * kSize)),
                       [&](int64_t i, auto step) SHUNT_VECTOR { step.store(Pack<T>::load(&numbers[i]), to + i); });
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
