// The elements of the ten dtypes on the device, and their conversions. NVRTC reads this too, so it includes nothing.
#pragma once

namespace shunt::cuda {

// Bytes that another dtype wrote need not be 0 or 1.
struct Bool {
  unsigned char bits;
};
struct F16 {
  unsigned short bits;
};
struct B16 {
  unsigned short bits;
};

template <class A, class B>
constexpr bool kSame = false;
template <class T>
constexpr bool kSame<T, T> = true;

template <class T>
concept Real = kSame<T, float> || kSame<T, double>;
template <class T>
concept Whole = kSame<T, int> || kSame<T, long>;

// The type that an element computes in: int, long, float or double.
template <class T>
struct Widening {
  using Type = decltype(+T());
};
template <>
struct Widening<Bool> : Widening<int> {};
template <>
struct Widening<F16> : Widening<float> {};
template <>
struct Widening<B16> : Widening<float> {};
template <class T>
using Wide = typename Widening<T>::Type;

template <class T>
__device__ __forceinline__ Wide<T> widen(T element) {
  if constexpr (kSame<T, Bool>) {
    return element.bits != 0 ? 1 : 0;
  } else if constexpr (kSame<T, F16>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(element.bits));
    return wide;
  } else if constexpr (kSame<T, B16>) {
    return __uint_as_float(static_cast<unsigned>(element.bits) << 16);
  } else {
    return element;
  }
}

// Gives what `convert_element` gives on the host.
template <class To, class From>
__device__ __forceinline__ To convert(From element) {
  [[maybe_unused]] const auto wide = widen(element);
  To result;
  if constexpr (kSame<To, From>) {
    result = element;
  } else if constexpr (kSame<To, Bool>) {
    result.bits = wide != 0;
  } else if constexpr (kSame<To, F16>) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(static_cast<float>(wide)));
  } else if constexpr (kSame<To, B16>) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(static_cast<float>(wide)));
  } else if constexpr (!Real<To> && Real<Wide<From>>) {
    result =
        static_cast<To>(wide >= -0x1p63F && wide < 0x1p63F ? static_cast<long>(wide) : static_cast<long>(1UL << 63));
  } else {
    result = static_cast<To>(wide);
  }
  return result;
}

// Elements that one instruction loads or stores.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Vector {
  __device__ T operator[](int index) const { return at[index]; }

  T at[kCount];
};

}  // namespace shunt::cuda
