// The links of links.h. As Highway requires, this is included once for each target.
#if defined(SHUNT_CPU_LINKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHUNT_CPU_LINKS_INL
#undef SHUNT_CPU_LINKS_INL
#else
#define SHUNT_CPU_LINKS_INL
#endif

#include <shunt/backends/cpu/links.h>
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {

using Floats = hn::Vec<Tag<float>>;
using LinkFunction = void (*)(const Link*, float* const*, int64_t, Floats, Floats, Floats, Floats, Floats, Floats,
                              Floats, Floats);

// `Work` gives what becomes of each vector. The last call is a jump.
template <class Work>
void run_link(const Link* link, float* const* rows, int64_t offset, Floats v0, Floats v1, Floats v2, Floats v3,
              Floats v4, Floats v5, Floats v6, Floats v7) {
  const Work work(*link, rows, offset);
  constexpr int64_t kLanes = Pack<float>::kLanes;
  v0 = work(0, v0);
  v1 = work(kLanes, v1);
  v2 = work(2 * kLanes, v2);
  v3 = work(3 * kLanes, v3);
  v4 = work(4 * kLanes, v4);
  v5 = work(5 * kLanes, v5);
  v6 = work(6 * kLanes, v6);
  v7 = work(7 * kLanes, v7);
  reinterpret_cast<LinkFunction>(link[1].run)(link + 1, rows, offset, v0, v1, v2, v3, v4, v5, v6, v7);
}

// An element's arithmetic, with operand `kHanded` in the registers. `kIsTensor` has a bit for each operand.
template <class Element, std::size_t kHanded, unsigned kIsTensor, std::size_t... kInput>
struct ElementWork {
  HWY_INLINE ElementWork(const Link& link, float* const* rows, int64_t offset)
      : from{(is_loaded(kInput) ? rows[link.rows[kInput]] + offset : nullptr)...}, numbers{link.numbers[kInput]...} {}

  static constexpr bool is_loaded(std::size_t input) { return input != kHanded && (kIsTensor >> input & 1U) != 0; }

  HWY_INLINE Floats operator()(int64_t index, Floats handed) const {
    using P = Pack<float>;
    return P(Element()((kInput == kHanded
                            ? P(handed)
                            : (is_loaded(kInput) ? P::load(from[kInput] + index) : P(numbers[kInput])))...))
        .raw;
  }

  std::array<const float*, sizeof...(kInput)> from;
  std::array<float, sizeof...(kInput)> numbers;
};

}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
