// Whole quotients, remainders and integer powers of packs.
#if defined(SHUNT_CPU_DIVISION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHUNT_CPU_DIVISION_INL
#undef SHUNT_CPU_DIVISION_INL
#else
#define SHUNT_CPU_DIVISION_INL
#endif

#include <cmath>
#include <concepts>

#include <shunt/backends/cpu/math-inl.h>
#include <shunt/dispatcher/base/error.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {

// The least integer over -1 wraps, where the processor would trap.
template <std::signed_integral T>
HWY_INLINE Pack<T> trunc_divide(Pack<T> a, Pack<T> b) {
  if (any_lane(b == 0)) fail("integer division by zero");
  return each_lane([](T x, T y) { return y == -1 ? -x : x / y; }, a, b);
}

template <std::floating_point T>
HWY_INLINE Pack<T> trunc_divide(Pack<T> a, Pack<T> b) {
  return trunc(a / b);
}

template <std::signed_integral T>
HWY_INLINE Pack<T> fmod(Pack<T> a, Pack<T> b) {
  return a - (trunc_divide(a, b) * b);
}

template <std::floating_point T>
HWY_INLINE Pack<T> fmod(Pack<T> a, Pack<T> b) {
  const Pack<T> quotient = trunc(abs(a / b));
  if (!HWY_NATIVE_FMA || any_lane(!(quotient < (1 << 22)) || isinf(b)))
    return each_lane([](T x, T y) { return std::fmod(x, y); }, a, b);
  // The quotient is right or one too large, and either way a fused multiply-add leaves the rest exactly.
  const Pack<T> rest = hn::NegMulAdd(quotient.raw, abs(b).raw, abs(a).raw);
  return hn::CopySign(where(rest < 0, rest + abs(b), rest).raw, a.raw);
}

// Where rounding down and rounding towards 0 differ.
template <class T>
HWY_INLINE Mask<T> rounds_apart(Pack<T> rest, Pack<T> divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0);
}

template <class T>
  requires std::is_signed_v<T>
HWY_INLINE Pack<T> remainder(Pack<T> a, Pack<T> b) {
  const Pack<T> rest = fmod(a, b);
  return where(rounds_apart(rest, b), rest + b, rest);
}

template <std::signed_integral T>
HWY_INLINE Pack<T> floor_divide(Pack<T> a, Pack<T> b) {
  const Pack<T> quotient = trunc_divide(a, b);
  return where(rounds_apart(a - (quotient * b), b), quotient - 1, quotient);
}

// Consistent with `remainder`, which floor(a / b) is not when the quotient rounds up to a whole number.
template <std::floating_point T>
HWY_INLINE Pack<T> floor_divide(Pack<T> a, Pack<T> b) {
  const Pack<T> rest = fmod(a, b);
  const Pack<T> quotient = round((a - rest) / b) - where(rounds_apart(rest, b), 1, 0);
  return where(b == 0, a / b, where(quotient == 0, hn::CopySign(quotient.raw, (a / b).raw), quotient));
}

template <std::signed_integral T>
HWY_INLINE Pack<T> pow(Pack<T> base, Pack<T> exponent) {
  // A negative power is 0, unless the base is 1 or -1.
  const Mask<T> vanishes = exponent < 0 && abs(base) != 1;
  Pack<T> power = 1;
  for (exponent = where(exponent < 0, exponent & Pack<T>(1), exponent); any_lane(exponent > 0);
       exponent = hn::ShiftRight<1>(exponent.raw)) {
    power = where((exponent & Pack<T>(1)) == 1, power * base, power);
    base = base * base;
  }
  return where(vanishes, 0, power);
}

}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
