// What records' `element` arithmetic is written in, for NVRTC: a pack is one number here.
#pragma once

#include <shunt/backends/cuda/runtime/alarm.cuh>
#include <shunt/backends/cuda/runtime/element.cuh>

namespace shunt::cuda {

template <class T>
struct Mask {
  __device__ Mask operator!() const { return {!holds}; }
  __device__ Mask operator&&(Mask other) const { return {holds && other.holds}; }
  __device__ Mask operator||(Mask other) const { return {holds || other.holds}; }
  __device__ Mask operator!=(Mask other) const { return {holds != other.holds}; }

  bool holds;
};

// A number beside a pack takes the pack's type, so `0.5 * x` is not computed in double.
template <class T>
struct Pack {
  Pack() = default;
  template <class Number>
    requires Real<Number> || Whole<Number>
  __device__ Pack(Number number) : raw(static_cast<T>(number)) {}

  // Integers wrap.
  __device__ auto wrapping() const {
    if constexpr (Real<T>) return raw;
    if constexpr (kSame<T, int>) return static_cast<unsigned>(raw);
    if constexpr (kSame<T, long>) return static_cast<unsigned long>(raw);
  }

  // clang-format off
  friend __device__ Pack operator+(Pack a, Pack b) { return static_cast<T>(a.wrapping() + b.wrapping()); }
  friend __device__ Pack operator-(Pack a, Pack b) { return static_cast<T>(a.wrapping() - b.wrapping()); }
  friend __device__ Pack operator*(Pack a, Pack b) { return static_cast<T>(a.wrapping() * b.wrapping()); }
  friend __device__ Pack operator-(Pack a) { return static_cast<T>(-a.wrapping()); }
  friend __device__ Pack operator/(Pack a, Pack b) requires Real<T> { return a.raw / b.raw; }
  friend __device__ Pack operator&(Pack a, Pack b) requires Whole<T> { return a.raw & b.raw; }
  friend __device__ Pack operator|(Pack a, Pack b) requires Whole<T> { return a.raw | b.raw; }
  friend __device__ Pack operator^(Pack a, Pack b) requires Whole<T> { return a.raw ^ b.raw; }
  friend __device__ Mask<T> operator==(Pack a, Pack b) { return {a.raw == b.raw}; }
  friend __device__ Mask<T> operator!=(Pack a, Pack b) { return {a.raw != b.raw}; }
  friend __device__ Mask<T> operator<(Pack a, Pack b) { return {a.raw < b.raw}; }
  friend __device__ Mask<T> operator>(Pack a, Pack b) { return {a.raw > b.raw}; }
  friend __device__ Mask<T> operator<=(Pack a, Pack b) { return {a.raw <= b.raw}; }
  friend __device__ Mask<T> operator>=(Pack a, Pack b) { return {a.raw >= b.raw}; }
  // clang-format on

  T raw;
};

template <class A, class B>
using PackOf = decltype(A() + B());

template <class T, class A, class B>
__device__ Pack<T> where(Mask<T> mask, A yes, B no) {
  return mask.holds ? Pack<T>(yes) : Pack<T>(no);
}

template <class T>
__device__ bool any_lane(Mask<T> mask) {
  return mask.holds;
}

#define SHUNT_FROM_LIBRARY(name, library)            \
  template <Real T, class... More>                   \
  __device__ Pack<T> name(Pack<T> x, More... more) { \
    return ::library(x.raw, Pack<T>(more).raw...);   \
  }
#define SHUNT_AS_IN_LIBRARY(name) SHUNT_FROM_LIBRARY(name, name)
#define SHUNT_ROUNDING(name)           \
  SHUNT_AS_IN_LIBRARY(name)            \
  template <Whole T>                   \
  __device__ Pack<T> name(Pack<T> x) { \
    return x;                          \
  }

// clang-format off
SHUNT_AS_IN_LIBRARY(acos) SHUNT_AS_IN_LIBRARY(acosh) SHUNT_AS_IN_LIBRARY(asin) SHUNT_AS_IN_LIBRARY(asinh)
SHUNT_AS_IN_LIBRARY(atan) SHUNT_AS_IN_LIBRARY(atan2) SHUNT_AS_IN_LIBRARY(atanh) SHUNT_AS_IN_LIBRARY(copysign)
SHUNT_AS_IN_LIBRARY(cos) SHUNT_AS_IN_LIBRARY(cosh) SHUNT_AS_IN_LIBRARY(erf) SHUNT_AS_IN_LIBRARY(exp)
SHUNT_AS_IN_LIBRARY(expm1) SHUNT_AS_IN_LIBRARY(fmod) SHUNT_AS_IN_LIBRARY(log) SHUNT_AS_IN_LIBRARY(log10)
SHUNT_AS_IN_LIBRARY(log1p) SHUNT_AS_IN_LIBRARY(log2) SHUNT_AS_IN_LIBRARY(pow) SHUNT_AS_IN_LIBRARY(sin)
SHUNT_AS_IN_LIBRARY(sinh) SHUNT_AS_IN_LIBRARY(sqrt) SHUNT_AS_IN_LIBRARY(tan) SHUNT_AS_IN_LIBRARY(tanh)
SHUNT_FROM_LIBRARY(abs, fabs)
SHUNT_ROUNDING(ceil) SHUNT_ROUNDING(floor) SHUNT_ROUNDING(nearbyint) SHUNT_ROUNDING(trunc)

template <Real T>
__device__ Pack<T> normal_cdf(Pack<T> x) { return 0.5 * (1 + erf(x * 0.7071067811865476)); }
// clang-format on

template <Whole T>
__device__ Pack<T> abs(Pack<T> x) {
  return where(x < 0, -x, x);
}

template <class T>
__device__ Mask<T> isinf(Pack<T> x) {
  if constexpr (Real<T>) return {static_cast<bool>(::isinf(x.raw))};
  return {false};
}

template <Whole T>
__device__ Pack<T> halved(Pack<T> x) {
  return x.raw >> 1;
}

// A kernel that may divide integers sets this first.
__shared__ Alarm division_alarm;

template <Whole T>
__device__ Pack<T> trunc_divide(Pack<T> a, Pack<T> b) {
  if (b.raw == 0) division_alarm.raise();
  return b.raw == 0 || b.raw == -1 ? -a : Pack<T>(a.raw / b.raw);
}

#define SHUNT_WORD __device__
#include <shunt/ops/core/element_words.inc>

template <class>
struct AnyPack {
  using Type = Pack<float>;
};
template <class Formula, class... Inputs>
concept Compares = kSame<decltype(Formula()(typename AnyPack<Inputs>::Type()...)), Mask<float>>;

// One element of a pointwise operator. `Promoted` is the operands' common type, in which a comparison sees them.
// Arithmetic happens in the result's type, but on halves it keeps the digits of a number.
template <class Formula, class Promoted, class Result, class... Inputs>
__device__ __forceinline__ Result apply(Inputs... inputs) {
  if constexpr (Compares<Formula, Inputs...>) {
    return convert<Result>(Formula()(Pack<Wide<Promoted>>(widen(convert<Promoted>(inputs)))...).holds ? 1 : 0);
  } else if constexpr (Real<Wide<Result>>) {
    return convert<Result>(Formula()(Pack<Wide<Result>>(widen(inputs))...).raw);
  } else {
    return convert<Result>(Formula()(Pack<Wide<Result>>(widen(convert<Result>(inputs)))...).raw);
  }
}

}  // namespace shunt::cuda
