// What the whole quotients, remainders and integer powers of element_words.inc are made of.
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

template <std::signed_integral T>
HWY_INLINE Pack<T> halved(Pack<T> x) {
  return hn::ShiftRight<1>(x.raw);
}

template <std::floating_point T>
HWY_INLINE Pack<T> copysign(Pack<T> magnitude, Pack<T> sign) {
  return hn::CopySign(magnitude.raw, sign.raw);
}

template <std::floating_point T>
HWY_INLINE Pack<T> fmod(Pack<T> a, Pack<T> b) {
  const Pack<T> quotient = trunc(abs(a / b));
  if (!HWY_NATIVE_FMA || any_lane(!(quotient < (1 << 22)) || isinf(b)))
    return each_lane([](T x, T y) { return std::fmod(x, y); }, a, b);
  // The quotient is right or one too large, and either way a fused multiply-add leaves the rest exactly.
  const Pack<T> rest = hn::NegMulAdd(quotient.raw, abs(b).raw, abs(a).raw);
  return copysign(where(rest < 0, rest + abs(b), rest), a);
}

}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
