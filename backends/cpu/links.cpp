#include <shunt/backends/cpu/target.h>

#include <shunt/backends/cpu/links.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/links.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/links-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kStripe = 8 * Pack<float>::kLanes;

template <bool kStores>
struct Move {
  HWY_INLINE Move(const Link& link, float* const* rows, int64_t offset) : row(rows[link.rows[0]] + offset) {}

  HWY_INLINE Floats operator()(int64_t index, Floats handed) const {
    if (kStores) Pack<float>(handed).store(row + index);
    return kStores ? handed : Pack<float>::load(row + index).raw;
  }

  float* row;
};

struct Repeat {
  HWY_INLINE Repeat(const Link& link, float* const* /*rows*/, int64_t /*offset*/) : number(link.numbers[0]) {}
  HWY_INLINE Floats operator()(int64_t /*index*/, Floats /*handed*/) const { return Pack<float>(number).raw; }

  float number;
};

template <class... Unused>
void end(Unused... /*unused*/) {}

void run(const Link* first, float* const* rows, int64_t count) {
  const Floats none = Pack<float>(0).raw;
  for (int64_t offset = 0; offset < count; offset += kStripe)
    reinterpret_cast<LinkFunction>(first->run)(first, rows, offset, none, none, none, none, none, none, none, none);
}

LinkEnds ends() {
  return {reinterpret_cast<ErasedFunction>(run_link<Move<false>>),
          reinterpret_cast<ErasedFunction>(run_link<Repeat>),
          reinterpret_cast<ErasedFunction>(run_link<Move<true>>),
          reinterpret_cast<ErasedFunction>(LinkFunction(end)),
          kStripe,
          run};
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(ends);

const LinkEnds& link_ends() {
  static const LinkEnds chosen = HWY_DYNAMIC_DISPATCH(ends)();
  return chosen;
}

}  // namespace shunt::cpu
#endif
