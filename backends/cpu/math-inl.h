// Functions of packs that are right for every input.
#if defined(SHUNT_CPU_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHUNT_CPU_MATH_INL
#undef SHUNT_CPU_MATH_INL
#else
#define SHUNT_CPU_MATH_INL
#endif

#include <shunt/backends/cpu/target.h>

#include <cmath>
#include <concepts>
#include <limits>
#include <numbers>

#include <hwy/contrib/math/math-inl.h>

#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {

// glibc has had vector forms of all these on x86 since 2.35. Elsewhere they run lane by lane.
#undef SHUNT_VECTOR_LIBM
#undef SHUNT_FROM_LIBM
#if (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2) && HWY_ARCH_X86_64 && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#if HWY_TARGET == HWY_AVX3
#define SHUNT_VECTOR_LIBM(lanes512, lanes256, symbol) "_ZGVeN" #lanes512 symbol
#else
#define SHUNT_VECTOR_LIBM(lanes512, lanes256, symbol) "_ZGVdN" #lanes256 symbol
#endif
template <class T>
using Register = decltype(hn::Vec<Tag<T>>::raw);
#define SHUNT_FROM_LIBM(name, arity, ...)                                                                 \
  template <class T>                                                                                      \
  using name##Function = Register<T>(__VA_ARGS__);                                                        \
  [[gnu::const]] name##Function<float> libm_##name##f asm(SHUNT_VECTOR_LIBM(16, 8, arity "_" #name "f")); \
  [[gnu::const]] name##Function<double> libm_##name asm(SHUNT_VECTOR_LIBM(8, 4, arity "_" #name));        \
  template <std::floating_point T, class... More>                                                         \
  HWY_INLINE Pack<T> name(Pack<T> x, More... more) {                                                      \
    if constexpr (sizeof(T) == 4) return hn::Vec<Tag<T>>{libm_##name##f(x.raw.raw, more.raw.raw...)};     \
    if constexpr (sizeof(T) == 8) return hn::Vec<Tag<T>>{libm_##name(x.raw.raw, more.raw.raw...)};        \
  }
#else
#define SHUNT_FROM_LIBM(name, ...)                                                   \
  template <std::floating_point T, class... More>                                    \
  HWY_INLINE Pack<T> name(Pack<T> x, More... more) {                                 \
    return each_lane([](auto... lanes) { return std::name(lanes...); }, x, more...); \
  }
#endif

SHUNT_FROM_LIBM(acos, "v", Register<T>)
SHUNT_FROM_LIBM(acosh, "v", Register<T>)
SHUNT_FROM_LIBM(asin, "v", Register<T>)
SHUNT_FROM_LIBM(asinh, "v", Register<T>)
SHUNT_FROM_LIBM(atan, "v", Register<T>)
SHUNT_FROM_LIBM(atanh, "v", Register<T>)
SHUNT_FROM_LIBM(cos, "v", Register<T>)
SHUNT_FROM_LIBM(cosh, "v", Register<T>)
SHUNT_FROM_LIBM(erf, "v", Register<T>)
SHUNT_FROM_LIBM(expm1, "v", Register<T>)
SHUNT_FROM_LIBM(log, "v", Register<T>)
SHUNT_FROM_LIBM(log10, "v", Register<T>)
SHUNT_FROM_LIBM(log1p, "v", Register<T>)
SHUNT_FROM_LIBM(log2, "v", Register<T>)
SHUNT_FROM_LIBM(sin, "v", Register<T>)
SHUNT_FROM_LIBM(sinh, "v", Register<T>)
SHUNT_FROM_LIBM(tan, "v", Register<T>)
SHUNT_FROM_LIBM(tanh, "v", Register<T>)
SHUNT_FROM_LIBM(atan2, "vv", Register<T>, Register<T>)
SHUNT_FROM_LIBM(pow, "vv", Register<T>, Register<T>)

template <std::floating_point T>
HWY_INLINE Pack<T> sqrt(Pack<T> x) {
  return hn::Sqrt(x.raw);
}

// The coefficients rise from the constant. Estrin's scheme has a third of the latency of Horner's.
template <class T>
HWY_INLINE Pack<T> polynomial(Pack<T> x, const std::array<double, 8>& c) {
  const Pack<T> square = x * x;
  const Pack<T> low = (((x * c[3]) + c[2]) * square) + ((x * c[1]) + c[0]);
  const Pack<T> high = (((x * c[7]) + c[6]) * square) + ((x * c[5]) + c[4]);
  return (high * (square * square)) + low;
}

// For a whole n from -127, which gives 0, to 127.
HWY_INLINE Pack<float> two_to_the(Pack<float> n) {
  // Added to 2^23, a whole number is the last bits.
  const auto biased = hn::BitCast(Tag<std::int32_t>(), (n + ((1 << 23) + 127)).raw);
  return hn::BitCast(n.kTag, hn::ShiftLeft<23>(biased));
}

// Of a product below 2^22. A sum of this size has no fraction.
HWY_INLINE Pack<float> rounded_product(Pack<float> x, float factor) {
  constexpr float kShift = 3 << 22;
  return ((x * factor) + kShift) - kShift;
}

// x86 gives the second operand for a NaN, and Arm the NaN.
HWY_INLINE Pack<float> bounded(Pack<float> x, float least, float most) {
  if constexpr (HWY_TARGET > HWY_AVX2) return where(isnan(x), x, fast_max(least, fast_min(most, x)));
  return fast_max(least, fast_min(most, x));
}

// Inline, and as fast for -inf as for any number, since softmax and attention are full of both.
template <std::floating_point T>
HWY_INLINE Pack<T> exp(Pack<T> x) {
  if constexpr (sizeof(T) == 8) {
    return where(isnan(x), x, hn::Exp(x.kTag, fast_min(x, 710).raw));
  } else {
    // exp(x) = 2^n * exp(r), where |r| <= ln(2) / 2 makes the Taylor series short.
    x = bounded(x, -105, 89);
    const Pack<T> n = rounded_product(x, std::numbers::log2e);
    constexpr double kCoarseLn2 = 355.0 / 512;  // Its multiples are exact.
    const Pack<T> r = (x - (n * kCoarseLn2)) - (n * (std::numbers::ln2 - kCoarseLn2));
    const Pack<T> square = r * r;
    const Pack<T> rest = (((((r * (1.0 / 5040)) + (1.0 / 720)) * square) + ((r * (1.0 / 120)) + (1.0 / 24))) * square) +
                         ((r * (1.0 / 6)) + 0.5);
    const Pack<T> sum = ((rest * square) + r) + 1;
#if HWY_TARGET == HWY_AVX3
    return hn::Vec<Tag<T>>{_mm512_scalef_ps(sum.raw.raw, n.raw.raw)};
#else
    const Pack<T> half = rounded_product(n, 0.5);
    return sum * two_to_the(half) * two_to_the(n - half);
#endif
  }
}

// The distribution function of the standard normal. For float, the logarithm of its tail is a minimax polynomial,
// fitted on [0, 6.5] to an error of 2e-8 in the tail itself, and falling for ever beyond.
template <std::floating_point T>
HWY_INLINE Pack<T> normal_cdf(Pack<T> x) {
  if constexpr (sizeof(T) == 8) {
    return 0.5 * (1 + erf(x * (1 / std::numbers::sqrt2)));
  } else {
    constexpr double k = std::numbers::log2e;
    const Pack<T> distance = fast_min(16, abs(x));
    const Pack<T> slope =
        polynomial(distance, {-0.797886364 * k, -0.318286145 * k, -3.64377147e-02 * k, 4.9853012e-03 * k,
                              -1.76302086e-04 * k, -8.99580315e-05 * k, 1.7938275e-05 * k, -1.09127838e-06 * k});
    const Pack<T> power = fast_max(-127, (distance * slope) - 1);
    const Pack<T> n = rounded_product(power, 1);
    const Pack<T> r = power - n;
    // 2^r, by a minimax polynomial with a relative error of 1e-7.
    const Pack<T> square = r * r;
    const Pack<T> fraction =
        (((((r * 0.00132647269) + 0.00967151266) * square) + ((r * 0.0555073374) + 0.240222421)) * square) +
        ((r * 0.693146978) + 1);
    const Pack<T> tail = fraction * two_to_the(n);
    return where(x > 0, 1 - tail, tail);
  }
}

template <class T>
HWY_INLINE Mask<T> isinf(Pack<T> x) {
  if constexpr (std::floating_point<T>) return abs(x) == std::numeric_limits<T>::infinity();
  return Pack<T>::first(0);
}

#undef SHUNT_ROUNDING
#define SHUNT_ROUNDING(name, highway)                                                                  \
  template <class T>                                                                                   \
  HWY_INLINE Pack<T> name(Pack<T> x) {                                                                 \
    if constexpr (std::floating_point<T> && HWY_TARGET <= HWY_AVX2) return hn::highway(x.raw);         \
    if constexpr (std::floating_point<T>) return each_lane([](T lane) { return std::name(lane); }, x); \
    return x;                                                                                          \
  }
SHUNT_ROUNDING(floor, Floor)
SHUNT_ROUNDING(ceil, Ceil)
SHUNT_ROUNDING(trunc, Trunc)
SHUNT_ROUNDING(nearbyint, Round)

}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
