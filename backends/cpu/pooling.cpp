// Max pools.
#include <shunt/backends/cpu/target.h>

#include <algorithm>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/offsets.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/shapes/windows.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/pooling.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

// The places in a plane that the window of one output reads, without those in the padding.
Offsets window_places(std::span<const Window> windows, IntArrayRef input, IntArrayRef output, int64_t position) {
  const Geometry plane = Geometry::contiguous(input);
  const Geometry outputs = Geometry::contiguous(output);
  Offsets places{0};
  for (std::size_t d = 0; d < windows.size(); ++d) {
    const Window& window = windows[d];
    const int64_t along = position / outputs.strides[d] % output[d];
    const int64_t first = window.first_inside(along);
    const int64_t end = window.end_inside(along, input[d]);
    for (int64_t& place : places) place += first * plane.strides[d];
    extend(places, ((end - first - 1) / window.dilation) + 1, window.dilation * plane.strides[d]);
  }
  return places;
}

// Each lane is one output. A table of the places that a few outputs read serves every plane.
template <class T>
void pool_greatest(const Tensor& self, std::span<const Window> windows, const Tensor& values, const Tensor& indices) {
  using Index = hwy::MakeSigned<T>;
  constexpr int64_t kOutputs = 64;
  const IntArrayRef input = self.sizes().last(windows.size());
  const IntArrayRef output = values.sizes().last(windows.size());
  const int64_t plane_size = checked_numel(input);
  const int64_t positions = checked_numel(output);
  const int64_t planes = values.numel() / positions;
  int64_t taps = 1;
  for (std::size_t d = 0; d < windows.size(); ++d) taps *= std::min(windows[d].size, input[d]);
  const Tensor source = contiguous_as(self, scalar_type_of<T>);
  const Staged greatest(values, scalar_type_of<T>);
  const Staged where_found(indices, scalar_type_of<Index>);

  parallel_for(
      (positions + kOutputs - 1) / kOutputs, 4 * kOutputs * planes * taps, [&](int64_t begin, int64_t end) HWY_ATTR {
        pool::Vector<Index> table(taps * kOutputs);
        for (int64_t first = begin * kOutputs; first < std::min(positions, end * kOutputs); first += kOutputs) {
          const int64_t count = std::min(kOutputs, positions - first);
          for (int64_t i = 0; i < count; ++i) {
            // A window that the padding shortens reads its last element again.
            const Offsets places = window_places(windows, input, output, first + i);
            for (int64_t tap = 0; tap < taps; ++tap)
              table[(tap * kOutputs) + i] = places[std::min(tap, std::ssize(places) - 1)];
          }
          for (int64_t plane = 0; plane < planes; ++plane) {
            const T* elements = source.raw_data<T>() + (plane * plane_size);
            for_each_pack<T>(count, [&](int64_t i, auto step) SHUNT_VECTOR {
              Pack<Index> found = Pack<Index>::load(&table[i]);
              Pack<T> best = hn::GatherIndex(Tag<T>(), elements, found.raw);
              for (int64_t tap = 1; tap < taps; ++tap) {
                const Pack<Index> places = Pack<Index>::load(&table[(tap * kOutputs) + i]);
                const Pack<T> x = hn::GatherIndex(Tag<T>(), elements, places.raw);
                const Mask<T> better = x > best || isnan(x);
                best = where(better, x, best);
                found = where(Mask<Index>{hn::RebindMask(Tag<Index>(), better.raw)}, places, found);
              }
              step.store(best, greatest.data<T>() + (plane * positions) + first + i);
              found.store(where_found.data<Index>() + (plane * positions) + first + i, step.count);
            });
          }
        }
      });
  greatest.finish();
  where_found.finish();
}

void pool_any(const Tensor& self, std::span<const Window> windows, const Tensor& values, const Tensor& indices) {
  // An index beyond 31 bits needs the wide lanes.
  const bool large = checked_numel(self.sizes().last(windows.size())) > INT32_MAX;
  visit_lanes(large ? promote_types(self.dtype(), self.is_floating_point() ? kDouble : kLong) : self.dtype(),
              [&]<class T>() { pool_greatest<T>(self, windows, values, indices); });
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(pool_any);

void max_pool(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
              IntArrayRef dilation, bool /*ceil_mode*/, const Tensor& result, const Tensor& result1) {
  pool::Vector<Window> windows;
  windows.reserve(kernel_size.size());
  for (std::size_t d = 0; d < kernel_size.size(); ++d)
    windows.emplace_back(kernel_size[d], stride[d], padding[d], dilation[d]);
  HWY_DYNAMIC_DISPATCH(pool_any)(self, windows, result, result1);
}

}  // namespace shunt::cpu
#endif
