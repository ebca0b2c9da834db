// The half types in registers: one pack of them is two of floats. As Highway requires, this is included once for each
// target.
#if defined(SHUNT_CPU_HALVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHUNT_CPU_HALVES_INL
#undef SHUNT_CPU_HALVES_INL
#else
#define SHUNT_CPU_HALVES_INL
#endif

#include <limits>

#include <shunt/backends/cpu/pack-inl.h>
#include <shunt/dispatcher/tensor/half.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {

using HalfBits = Pack<std::uint16_t>;

// Which float goes to which lane is up to each of these, but `narrowed` undoes `widened`.
template <class H>
struct Halves;

// Elsewhere, Highway's conversions do not round to the nearest.
#if HWY_TARGET <= HWY_AVX2
template <>
struct Halves<Half> {
  static constexpr hn::Rebind<std::uint16_t, Tag<float>> kBits{};
  static constexpr hn::Rebind<hwy::float16_t, Tag<float>> kHalves{};

  static HWY_INLINE std::array<Pack<float>, 2> widened(HalfBits x) {
    return {hn::PromoteTo(Tag<float>(), hn::BitCast(kHalves, hn::LowerHalf(kBits, x.raw))),
            hn::PromoteTo(Tag<float>(), hn::BitCast(kHalves, hn::UpperHalf(kBits, x.raw)))};
  }
  static HWY_INLINE HalfBits narrowed(Pack<float> lower, Pack<float> upper) {
    return hn::Combine(HalfBits::kTag, hn::BitCast(kBits, hn::DemoteTo(kHalves, upper.raw)),
                       hn::BitCast(kBits, hn::DemoteTo(kHalves, lower.raw)));
  }
};

// Taking the even and the odd elements moves nothing between lanes.
template <>
struct Halves<BFloat16> {
  using Words = Pack<std::uint32_t>;

  static HWY_INLINE std::array<Pack<float>, 2> widened(HalfBits x) {
    const Words pairs = hn::BitCast(Words::kTag, x.raw);
    return {hn::BitCast(Tag<float>(), hn::ShiftLeft<16>(pairs.raw)),
            hn::BitCast(Tag<float>(), (pairs & Words(0xFFFF0000U)).raw)};
  }
  static HWY_INLINE HalfBits narrowed(Pack<float> even, Pack<float> odd) {
    return hn::OddEven(hn::BitCast(HalfBits::kTag, rounded(odd).raw),
                       hn::BitCast(HalfBits::kTag, hn::ShiftRight<16>(rounded(even).raw)));
  }
  // In the upper half of each word.
  static HWY_INLINE Words rounded(Pack<float> x) {
    const Words bits = hn::BitCast(Words::kTag, where(isnan(x), std::numeric_limits<float>::quiet_NaN(), x).raw);
    return bits + 0x7FFF + (Words(hn::ShiftRight<16>(bits.raw)) & Words(1));
  }
};
#endif

}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
