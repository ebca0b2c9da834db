// Functions of packs that are right for every input. Highway's hold only within a range, so the rest is handled here.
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

#include <hwy/contrib/math/math-inl.h>

#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {

template <std::floating_point T>
HWY_INLINE Pack<T> sqrt(Pack<T> x) {
  return hn::Sqrt(x.raw);
}

template <std::floating_point T>
HWY_INLINE Pack<T> exp(Pack<T> x) {
  constexpr T kOverflows = sizeof(T) == 4 ? 89 : 710;
  return where(isnan(x), x, hn::Exp(x.kTag, fast_min(x, kOverflows).raw));
}

template <std::floating_point T>
HWY_INLINE Pack<T> log(Pack<T> x) {
  using Limits = std::numeric_limits<T>;
  const Pack<T> unusual = where(x == 0, -Limits::infinity(), where(x < 0, Limits::quiet_NaN(), x));
  return where(x > 0 && x < Limits::infinity(), hn::Log(x.kTag, x.raw), unusual);
}

template <std::floating_point T>
HWY_INLINE Pack<T> tanh(Pack<T> x) {
  return where(isnan(x), x, hn::Tanh(x.kTag, x.raw));
}

// Beyond this, Highway's range reduction loses digits, and the C library takes over.
template <std::floating_point T>
HWY_INLINE Mask<T> is_small_angle(Pack<T> x) {
  return abs(x) < 10000;
}

template <std::floating_point T>
HWY_INLINE Pack<T> sin(Pack<T> x) {
  const Pack<T> usual = hn::Sin(x.kTag, x.raw);
  if (!any_lane(!is_small_angle(x))) return usual;
  return where(is_small_angle(x), usual, each_lane([](T lane) { return std::sin(lane); }, x));
}

template <std::floating_point T>
HWY_INLINE Pack<T> cos(Pack<T> x) {
  const Pack<T> usual = hn::Cos(x.kTag, x.raw);
  if (!any_lane(!is_small_angle(x))) return usual;
  return where(is_small_angle(x), usual, each_lane([](T lane) { return std::cos(lane); }, x));
}

}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
