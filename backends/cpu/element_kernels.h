// Makes kernels of the `element:` arithmetic in operator records. The generated source that includes this has
// defined SHUNT_ELEMENTS as the file with that arithmetic. It is compiled once for each target.
#include <shunt/backends/cpu/target.h>

#include <array>
#include <type_traits>
#include <utility>

#include <shunt/backends/cpu/elementwise.h>
#include <shunt/backends/cpu/fusion.h>
#include <shunt/backends/cpu/loop_nest.h>
#include <shunt/ops/records/fill.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/element_kernels.h"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/division-inl.h>
#include <shunt/backends/cpu/halves-inl.h>
#include <shunt/backends/cpu/links-inl.h>

#undef SHUNT_ELEMENT
#define SHUNT_ELEMENT HWY_INLINE

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

#include SHUNT_ELEMENTS

template <class T, class Step>
HWY_INLINE void store_result(Pack<T> value, void* result, int64_t index, Step step) {
  step.store(value, static_cast<T*>(result) + index);
}

template <class T, class Step>
HWY_INLINE void store_result(Mask<T> mask, void* result, int64_t index, Step step) {
  const hn::RebindToUnsigned<Tag<T>> wide;
  const hn::Rebind<std::uint8_t, Tag<T>> narrow;
  const auto ones = hn::IfThenElseZero(hn::RebindMask(wide, mask.raw), hn::Set(wide, 1));
  std::array<std::uint8_t, Pack<T>::kLanes> bytes;
  if constexpr (sizeof(T) == 1) {
    hn::StoreU(ones, narrow, bytes.data());
  } else {
    hn::StoreU(hn::TruncateTo(narrow, ones), narrow, bytes.data());
  }
  auto* to = static_cast<std::uint8_t*>(result) + index;
  step.count >= Pack<T>::kLanes ? std::memcpy(to, bytes.data(), bytes.size())
                                : std::memcpy(to, bytes.data(), step.count);
}

// A repeated input is read from one pack again and again, so one loop serves every mix of tensors and numbers.
// Lanes past the end hold 1, which every operator takes.
template <class Element, class T, std::size_t... kInput>
void element_loop(void* result, const Stream* inputs, int64_t count) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  std::array<std::array<T, 2 * kLanes>, sizeof...(kInput)> repeated;
  for (const int64_t half : {int64_t{0}, kLanes})
    (Pack<T>(*static_cast<const T*>(inputs[kInput].data)).store(&repeated[kInput][half]), ...);
  const std::array from{
      (inputs[kInput].repeats ? repeated[kInput].data() : static_cast<const T*>(inputs[kInput].data))...};
  const std::array moves{(inputs[kInput].repeats ? int64_t{0} : ~int64_t{0})...};
  // A long run is aligned to the result's cache lines, and so most likely to the inputs' too.
  const auto misaligned = static_cast<int64_t>(-reinterpret_cast<std::uintptr_t>(result) % sizeof(Pack<T>) / sizeof(T));
  const int64_t begin = count >= 16 * kLanes ? misaligned : 0;
  const int64_t end = begin + ((count - begin) & -(2 * kLanes));
  // Whole packs cover the edges. They overlap the rest, so they are computed first, in case the result is an input.
  const AnyStep<T> step{std::min(count, kLanes)};
  std::array<int64_t, 3> places;
  std::size_t edges = 0;
  if (begin > 0) places[edges++] = 0;
  if (count > end + kLanes) places[edges++] = end;
  if (count > end) places[edges++] = count - step.count;
  std::array<decltype(Element()(step.load(from[kInput])...)), 3> at_edges;
#pragma GCC unroll 1
  for (std::size_t k = 0; k < edges; ++k)
    at_edges[k] = Element()(step.load(from[kInput] + (places[k] & moves[kInput]), 1)...);
  for (int64_t i = begin; i < end; i += 2 * kLanes) {
    const auto first = Element()(Pack<T>::load(from[kInput] + (i & moves[kInput]))...);
    const auto second = Element()(Pack<T>::load(from[kInput] + (i & moves[kInput]) + kLanes)...);
    store_result(first, result, i, WholeStep<T>());
    store_result(second, result, i + kLanes, WholeStep<T>());
  }
#pragma GCC unroll 1
  for (std::size_t k = 0; k < edges; ++k) store_result(at_edges[k], result, places[k], step);
}

template <class Element, class H, std::size_t... kInput>
void half_loop(void* result, const Stream* inputs, int64_t count) {
  const std::array streams{inputs[kInput]...};
  const std::array numbers{Pack<float>(streams[kInput].is_widened
                                           ? *static_cast<const float*>(streams[kInput].data)
                                           : float{*static_cast<const H*>(streams[kInput].data)})...};
  for (int64_t i = 0; i < count; i += HalfBits::kLanes) {
    const AnyStep<std::uint16_t> step{count - i};
    const std::array<std::array<Pack<float>, 2>, sizeof...(kInput)> x{
        (streams[kInput].repeats
             ? std::array{numbers[kInput], numbers[kInput]}
             : Halves<H>::widened(step.load(static_cast<const std::uint16_t*>(streams[kInput].data) + i)))...};
    step.store(Halves<H>::narrowed(Element()(x[kInput][0]...), Element()(x[kInput][1]...)),
               static_cast<std::uint16_t*>(result) + i);
  }
}

template <class Element, std::size_t... kInput>
constexpr bool kGivesFloats = requires(Pack<float> x) {
  { Element()((static_cast<void>(kInput), x)...) } -> std::same_as<Pack<float>>;
};

template <class Element, std::size_t... kInput>
constexpr std::array<ElementLoop, 2> half_loops_for() {
  if constexpr (HWY_TARGET <= HWY_AVX2 && kGivesFloats<Element, kInput...>) {
    return {half_loop<Element, Half, kInput...>, half_loop<Element, BFloat16, kInput...>};
  } else {
    return {};
  }
}

template <class Element, class T, std::size_t... kInput>
constexpr bool kCompiles = requires(Pack<T> x) { Element()((static_cast<void>(kInput), x)...); };

template <class Element, class T, std::size_t... kInput>
constexpr ElementLoop loop_for() {
  if constexpr (kCompiles<Element, T, kInput...>) {
    return element_loop<Element, T, kInput...>;
  } else {
    return nullptr;
  }
}

template <class Element, std::size_t... kInput>
constexpr ElementLoops loops_for(std::index_sequence<kInput...> /*inputs*/) {
  static_assert(sizeof...(kInput) < kMaxOperands, "too many operands for `element`");
  constexpr bool kGivesBool = requires(Pack<float> x) {
    { Element()((static_cast<void>(kInput), x)...) } -> std::same_as<Mask<float>>;
  };
  constexpr ElementLoops kLoops{{loop_for<Element, std::int32_t, kInput...>(), loop_for<Element, int64_t, kInput...>(),
                                 loop_for<Element, float, kInput...>(), loop_for<Element, double, kInput...>()},
                                loop_for<Element, std::uint8_t, kInput...>(),
                                half_loops_for<Element, kInput...>(),
                                kGivesBool};
  static_assert(kCompiles<Element, int64_t, kInput...> || kCompiles<Element, float, kInput...>,
                "this `element` compiles for no type; see pack-inl.h and math-inl.h");
  return kLoops;
}

template <class Element, class... Parameters>
constexpr ElementLoops kLoopsOf = loops_for<Element>(std::index_sequence_for<Parameters...>());

template <class Element, class... Parameters>
void fill_by_element(Parameters... operands, const Tensor& result) {
  run_elementwise(kLoopsOf<Element, Parameters...>, {operands...}, result);
}

template <class Element, unsigned kIsTensor, std::size_t... kInput>
ElementLinks links_for(std::index_sequence<kInput...> /*inputs*/) {
  const auto link = []<std::size_t kHanded>() -> ErasedFunction {
    if constexpr (kGivesFloats<Element, kInput...> && (kIsTensor >> kHanded & 1U) != 0)
      return reinterpret_cast<ErasedFunction>(run_link<ElementWork<Element, kHanded, kIsTensor, kInput...>>);
    return nullptr;
  };
  return { link.template operator()<0>(), link.template operator()<1>() };
}

struct ElementRegistrar {
  template <class Element, class... Parameters>
  void operator()(const char* name, Location where) {
    all += register_fill(name, Backend::CPU, fill_by_element<Element, Parameters...>, where);
    constexpr auto kInputs = std::index_sequence_for<Parameters...>();
    constexpr unsigned kIsTensor = []<std::size_t... kInput>(std::index_sequence<kInput...>) {
      return ((unsigned{std::is_same_v<Parameters, const Tensor&>} << kInput) | ...);
    }(kInputs);
    all += register_fusable(name, {&kLoopsOf<Element, Parameters...>, links_for<Element, kIsTensor>(kInputs)});
  }

  Registration& all;
};

void register_elements_into(Registration& all) {
  ElementRegistrar registrar{all};
  for_each_element(registrar);
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {
namespace {

HWY_EXPORT(register_elements_into);

// The target is chosen here, once, and not in each call.
Registration register_elements() {
  Registration all;
  HWY_DYNAMIC_DISPATCH(register_elements_into)(all);
  return all;
}

}  // namespace
}  // namespace shunt::cpu
#endif
