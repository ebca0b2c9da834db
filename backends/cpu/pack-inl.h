// A vector of float, double, int32, int64 or uint8 that arithmetic can be written with as if it were one number.
// As Highway requires, this is included once for each target.
#if defined(SHUNT_CPU_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHUNT_CPU_PACK_INL
#undef SHUNT_CPU_PACK_INL
#else
#define SHUNT_CPU_PACK_INL
#endif

#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <hwy/highway.h>

// For a lambda that works on packs.
#undef SHUNT_VECTOR
#define SHUNT_VECTOR HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

template <class T>
using Tag = hn::ScalableTag<T>;

template <class T>
struct Mask {
  hn::Mask<Tag<T>> raw;
};

template <class T>
struct Pack {
  using Lane = T;
  static constexpr Tag<T> kTag{};
  static constexpr int64_t kLanes = hn::MaxLanes(kTag);

  Pack() = default;
  HWY_INLINE Pack(hn::Vec<Tag<T>> vector) : raw(vector) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  HWY_INLINE Pack(Number number) : raw(hn::Set(kTag, static_cast<T>(number))) {}

  static HWY_INLINE Pack load(const T* from) { return hn::LoadU(kTag, from); }
  HWY_INLINE void store(T* to) const { hn::StoreU(raw, kTag, to); }

  // For the first `count` lanes only. The others are loaded as `rest`.
  static HWY_INLINE Pack load(const T* from, int64_t count, T rest = 0) {
    if constexpr (!HWY_MEM_OPS_MIGHT_FAULT) {
      const auto first = hn::FirstN(kTag, count);
      return hn::IfThenElse(first, hn::MaskedLoad(first, kTag, from), hn::Set(kTag, rest));
    } else if constexpr (HWY_TARGET == HWY_AVX2 && sizeof(T) >= 4 && !HWY_IS_ASAN) {
      return hn::IfThenElse(hn::FirstN(kTag, count), load_within_page(from, std::min(count, kLanes)),
                            hn::Set(kTag, rest));
    } else {
      std::array<T, kLanes> lanes;
      lanes.fill(rest);
      copy_few(lanes.data(), from, count);
      return load(lanes.data());
    }
  }
  HWY_INLINE void store(T* to, int64_t count) const {
    if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
      copy_few(to, lanes().data(), count);
    } else {
      hn::BlendedStore(raw, hn::FirstN(kTag, count), kTag, to);
    }
  }
  static HWY_INLINE Mask<T> first(int64_t count) { return {hn::FirstN(kTag, count)}; }

  HWY_INLINE std::array<T, kLanes> lanes() const {
    std::array<T, kLanes> all;
    store(all.data());
    return all;
  }

  hn::Vec<Tag<T>> raw;

 private:
  static constexpr int kPageBits = 12;

  // AMD does not promise that the lanes which AVX2 masks cannot fault, so near a page's end the load begins earlier.
  // It must not branch on that: the compiler would copy what follows, and each copy could round in its own way.
  static HWY_INLINE auto load_within_page(const T* from, int64_t count) {
    const auto last_byte = [&](int64_t lanes) { return reinterpret_cast<std::uintptr_t>(from + lanes) - 1; };
    const int64_t early =
        (kLanes - count) & -static_cast<int64_t>((last_byte(count) ^ last_byte(kLanes)) >> kPageBits & 1U);
    const hn::RebindToSigned<Tag<T>> whole;
    const auto wanted = hn::AndNot(hn::FirstN(kTag, early), hn::FirstN(kTag, early + count));
    const auto places = hn::And(hn::Add(hn::Iota(whole, 0), hn::Set(whole, early)), hn::Set(whole, kLanes - 1));
    return hn::TableLookupLanes(hn::MaskedLoad(wanted, kTag, from - early), hn::IndicesFromVec(kTag, places));
  }

  // Up to kLanes, in two pieces of a power of two, which may overlap.
  template <int64_t kPiece = std::max<int64_t>(kLanes / 2, 1)>
  static HWY_INLINE void copy_few(T* to, const T* from, int64_t count) {
    count = std::min(count, kLanes);
    if (count >= kPiece) {
      std::memcpy(to, from, kPiece * sizeof(T));
      if constexpr (kPiece > 1 || kLanes == 2)
        std::memcpy(to + count - kPiece, from + count - kPiece, kPiece * sizeof(T));
    } else if constexpr (kPiece > 1) {
      copy_few<kPiece / 2>(to, from, count);
    }
  }
};

// Applies a function of numbers lane by lane, for what has no vector form.
template <class T, class Function, class... More>
HWY_INLINE Pack<T> each_lane(const Function& function, Pack<T> first, More... more) {
  auto lanes = first.lanes();
  [&](const auto&... others) SHUNT_VECTOR {
    for (int64_t i = 0; i < Pack<T>::kLanes; ++i) lanes[i] = function(lanes[i], others[i]...);
  }(more.lanes()...);
  return Pack<T>::load(lanes.data());
}

// Of several operands of which at least one is a pack and the rest may be numbers: that pack's type.
template <class... Operands>
struct CommonPack {};
template <class T, class... Rest>
struct CommonPack<Pack<T>, Rest...> : std::type_identity<Pack<T>> {};
template <class Number, class... Rest>
  requires std::is_arithmetic_v<Number>
struct CommonPack<Number, Rest...> : CommonPack<Rest...> {};
template <class... Operands>
using PackOf = typename CommonPack<Operands...>::type;
template <class... Operands>
using MaskOf = Mask<typename PackOf<Operands...>::Lane>;

template <class T>
HWY_INLINE Pack<T> product_of(Pack<T> a, Pack<T> b) {
  if constexpr (sizeof(T) > 1) {
    return hn::Mul(a.raw, b.raw);
  } else {
    // No processor multiplies bytes, but the compiler knows how to do it with pairs of them.
    return each_lane([](T x, T y) { return static_cast<T>(x * y); }, a, b);
  }
}

// clang-format off
template <class A, class B, class P = PackOf<A, B>> HWY_INLINE P operator+(A a, B b) { return hn::Add(P(a).raw, P(b).raw); }
template <class A, class B, class P = PackOf<A, B>> HWY_INLINE P operator-(A a, B b) { return hn::Sub(P(a).raw, P(b).raw); }
template <class A, class B, class P = PackOf<A, B>> HWY_INLINE P operator*(A a, B b) { return product_of(P(a), P(b)); }
template <class A, class B, class P = PackOf<A, B>> requires std::floating_point<typename P::Lane>
HWY_INLINE P operator/(A a, B b) { return hn::Div(P(a).raw, P(b).raw); }
template <std::integral T> HWY_INLINE Pack<T> operator&(Pack<T> a, Pack<T> b) { return hn::And(a.raw, b.raw); }
template <std::integral T> HWY_INLINE Pack<T> operator|(Pack<T> a, Pack<T> b) { return hn::Or(a.raw, b.raw); }
template <std::integral T> HWY_INLINE Pack<T> operator^(Pack<T> a, Pack<T> b) { return hn::Xor(a.raw, b.raw); }
template <class T> requires std::is_signed_v<T> HWY_INLINE Pack<T> operator-(Pack<T> a) { return hn::Neg(a.raw); }

template <class T> HWY_INLINE Mask<T> operator!(Mask<T> a) { return {hn::Not(a.raw)}; }
template <class T> HWY_INLINE Mask<T> operator&&(Mask<T> a, Mask<T> b) { return {hn::And(a.raw, b.raw)}; }
template <class T> HWY_INLINE Mask<T> operator||(Mask<T> a, Mask<T> b) { return {hn::Or(a.raw, b.raw)}; }
template <class T> HWY_INLINE Mask<T> operator!=(Mask<T> a, Mask<T> b) { return {hn::Xor(a.raw, b.raw)}; }
template <class T> HWY_INLINE bool any_lane(Mask<T> mask) { return !hn::AllFalse(Tag<T>(), mask.raw); }

template <class A, class B, class P = PackOf<A, B>> HWY_INLINE MaskOf<P> operator==(A a, B b) { return {hn::Eq(P(a).raw, P(b).raw)}; }
// Highway's own Ne is false for NaN.
template <class A, class B, class P = PackOf<A, B>> HWY_INLINE MaskOf<P> operator!=(A a, B b) { return !(P(a) == P(b)); }
template <class A, class B, class P = PackOf<A, B>> HWY_INLINE MaskOf<P> operator<(A a, B b) { return {hn::Lt(P(a).raw, P(b).raw)}; }
template <class A, class B, class P = PackOf<A, B>> HWY_INLINE MaskOf<P> operator>(A a, B b) { return P(b) < P(a); }
// clang-format on

template <class A, class B, class P = PackOf<A, B>>
HWY_INLINE MaskOf<P> operator<=(A a, B b) {
  if constexpr (std::floating_point<typename P::Lane>) {
    return {hn::Le(P(a).raw, P(b).raw)};
  } else {
    return !(P(b) < P(a));
  }
}
template <class A, class B, class P = PackOf<A, B>>
HWY_INLINE MaskOf<P> operator>=(A a, B b) {
  return P(b) <= P(a);
}

template <class T, class A, class B>
HWY_INLINE Pack<T> where(Mask<T> mask, A yes, B no) {
  return hn::IfThenElse(mask.raw, Pack<T>(yes).raw, Pack<T>(no).raw);
}

template <class T>
  requires std::is_signed_v<T>
HWY_INLINE Pack<T> abs(Pack<T> x) {
  return hn::Abs(x.raw);
}

// With a NaN, these give either operand.
template <class A, class B, class P = PackOf<A, B>>
HWY_INLINE P fast_max(A a, B b) {
  return hn::Max(P(a).raw, P(b).raw);
}
template <class A, class B, class P = PackOf<A, B>>
HWY_INLINE P fast_min(A a, B b) {
  return hn::Min(P(a).raw, P(b).raw);
}

template <class T>
concept Real = std::floating_point<T>;
template <class T>
concept Whole = std::signed_integral<T>;

#undef SHUNT_WORD
#define SHUNT_WORD HWY_INLINE
#include <shunt/ops/core/element_words.inc>

// These put the answer in every lane.
template <class T>
HWY_INLINE Pack<T> sum_of_lanes(Pack<T> x) {
  return hn::SumOfLanes(x.kTag, x.raw);
}
template <class T>
HWY_INLINE Pack<T> max_of_lanes(Pack<T> x) {
  return hn::MaxOfLanes(x.kTag, x.raw);
}
template <class T>
HWY_INLINE Pack<T> min_of_lanes(Pack<T> x) {
  return hn::MinOfLanes(x.kTag, x.raw);
}
template <class T>
HWY_INLINE T first_lane(Pack<T> x) {
  return hn::GetLane(x.raw);
}

// Loads and stores for one step of a loop: whole packs, or the few elements at the end of a row.
template <class T>
struct WholeStep {
  HWY_INLINE Pack<T> load(const T* from, T /*rest*/ = 0) const { return Pack<T>::load(from); }
  HWY_INLINE void store(Pack<T> value, T* to) const { value.store(to); }
  static constexpr int64_t count = Pack<T>::kLanes;
};

template <class T>
struct LastStep {
  HWY_INLINE Pack<T> load(const T* from, T rest = 0) const { return Pack<T>::load(from, count, rest); }
  HWY_INLINE void store(Pack<T> value, T* to) const { value.store(to, count); }
  int64_t count;
};

// Either of those, decided as it runs.
template <class T>
struct AnyStep {
  HWY_INLINE Pack<T> load(const T* from, T rest = 0) const {
    return count >= Pack<T>::kLanes ? Pack<T>::load(from) : Pack<T>::load(from, count, rest);
  }
  HWY_INLINE void store(Pack<T> value, T* to) const {
    count >= Pack<T>::kLanes ? value.store(to) : value.store(to, count);
  }
  int64_t count;
};

// Calls `body(index, step)` for each pack of a row.
template <class T, class Body>
HWY_INLINE void for_each_pack(int64_t length, const Body& body) {
  int64_t i = 0;
  for (; i + Pack<T>::kLanes <= length; i += Pack<T>::kLanes) body(i, WholeStep<T>());
  if (i < length) body(i, LastStep<T>{length - i});
}

// The sum of `term(index, step)` over a row, in every lane. Partial sums keep a long row accurate.
template <class T, class Term>
HWY_INLINE Pack<T> sum_over(int64_t length, const Term& term) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  Pack<T> total = 0;
  int64_t i = 0;
  while (i + (4 * kLanes) <= length) {
    std::array<Pack<T>, 4> parts{0, 0, 0, 0};
    for (const int64_t last = std::min(length - (4 * kLanes), i + (256 * kLanes)); i <= last; i += 4 * kLanes) {
#pragma GCC unroll 4
      for (int64_t k = 0; k < 4; ++k) parts[k] = parts[k] + term(i + (k * kLanes), WholeStep<T>());
    }
    total = total + ((parts[0] + parts[1]) + (parts[2] + parts[3]));
  }
  for_each_pack<T>(length - i, [&](int64_t j, auto step) SHUNT_VECTOR { total = total + term(i + j, step); });
  return sum_of_lanes(total);
}

}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
