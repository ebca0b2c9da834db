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

// The coefficients rise from the constant. Taking them in pairs halves the latency of Horner's scheme.
template <class T, class... More>
HWY_INLINE Pack<T> polynomial(Pack<T> x, double constant, double linear, More... more) {
  const Pack<T> pair = (x * linear) + constant;
  if constexpr (sizeof...(More) == 0) return pair;
  if constexpr (sizeof...(More) == 1) return ((x * x) * (more, ...)) + pair;
  if constexpr (sizeof...(More) > 1) return (polynomial(x, more...) * (x * x)) + pair;
}

// A float as a whole number and a rest, for powers of two. In a sum with 3 * 2^22, the whole number is the last bits.
template <int kBias>
struct Rounded {
  HWY_INLINE explicit Rounded(Pack<float> x) : sum(x + kShift) {}

  HWY_INLINE Pack<float> whole() const { return sum - kShift; }
  // In the last nine bits, the whole number plus kBias.
  HWY_INLINE auto biased() const { return hn::BitCast(Tag<std::uint32_t>(), sum.raw); }
  // For a whole number from -kBias, which gives 0, to kBias.
  HWY_INLINE Pack<float> power_of_two() const { return hn::BitCast(sum.kTag, hn::ShiftLeft<23>(biased())); }

  static constexpr float kShift = (3 << 22) + kBias;
  Pack<float> sum;
};

// A NaN stays, since x86 gives the second operand for one.
HWY_INLINE Pack<float> at_most(Pack<float> x, float most) {
  return HWY_TARGET <= HWY_AVX2 ? fast_min(most, x) : where(x > most, most, x);
}
HWY_INLINE Pack<float> at_least(Pack<float> x, float least) {
  return HWY_TARGET <= HWY_AVX2 ? fast_max(least, x) : where(x < least, least, x);
}

// exp(x - n ln 2) - 1, where n is nearest to x / ln 2. The polynomial is minimax, with a relative error of 1.3e-8.
HWY_INLINE Pack<float> reduced_expm1(Pack<float> x, Pack<float> n) {
  constexpr double kCoarseLn2 = 355.0 / 512;  // Its multiples are exact.
  const Pack<float> r = (x - (n * kCoarseLn2)) - (n * (std::numbers::ln2 - kCoarseLn2));
  return (polynomial(r, 0.499999982, 0.166665435, 0.0416672003, 0.00836653309, 0.00138825191) * (r * r)) + r;
}

// Inline, and as fast for -inf as for any number.
template <std::floating_point T>
HWY_INLINE Pack<T> exp(Pack<T> x) {
  if constexpr (sizeof(T) == 8) {
    return where(isnan(x), x, hn::Exp(x.kTag, fast_min(x, 710).raw));
  } else {
    x = at_least(at_most(x, 89), -105);
    // Near either end, the power of two is no float, so it comes as two factors.
    const Rounded<254> n(x * std::numbers::log2e);
    const auto half = hn::ShiftLeft<23>(hn::ShiftRight<1>(n.biased()));
    const Pack<T> first = hn::BitCast(x.kTag, half);
    const Pack<T> second = hn::BitCast(x.kTag, hn::Sub(hn::ShiftLeft<23>(n.biased()), half));
    return ((reduced_expm1(x, n.whole()) * first) + first) * second;
  }
}

// exp for softmax, where x is not far above 0 and a float below 1e-38 may as well be 0.
template <std::floating_point T>
HWY_INLINE Pack<T> weight_of(Pack<T> x) {
  if constexpr (sizeof(T) == 8) {
    return exp(x);
  } else {
    x = at_least(x, -88);
    const Rounded<127> n(x * std::numbers::log2e);
    return (reduced_expm1(x, n.whole()) * n.power_of_two()) + n.power_of_two();
  }
}

HWY_INLINE Pack<float> tanh(Pack<float> x) {
  const Pack<float> twice = at_most(2 * abs(x), 20);
  const Rounded<127> n(twice * std::numbers::log2e);
  const Pack<float> growth = (reduced_expm1(twice, n.whole()) * n.power_of_two()) + (n.power_of_two() - 1);
  return hn::CopySignToAbs((growth / (growth + 2)).raw, x.raw);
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
        polynomial(distance, -0.797886364 * k, -0.318286145 * k, -3.64377147e-02 * k, 4.9853012e-03 * k,
                   -1.76302086e-04 * k, -8.99580315e-05 * k, 1.7938275e-05 * k, -1.09127838e-06 * k);
    const Pack<T> power = fast_max(-127, (distance * slope) - 1);
    const Rounded<127> n(power);
    // Two to the rest, by a minimax polynomial with a relative error of 1e-7.
    const Pack<T> tail = n.power_of_two() * polynomial(power - n.whole(), 1, 0.693146978, 0.240222421, 0.0555073374,
                                                       0.00967151266, 0.00132647269);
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
