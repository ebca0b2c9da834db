// A sparse linear map along one dimension.
#include <shunt/backends/cpu/target.h>

#include <algorithm>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/matrix.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/ops/shapes/taps.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/resampling.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

// Each source and each target is a row of `width` elements, and targets lie `stride` apart.
template <class T>
void resample_rows(const Taps<T>& taps, const T* from, T* to, int64_t width, int64_t stride) {
  for (std::size_t target = 0; target + 2 < taps.starts.size(); ++target, to += stride) {
    const std::span own(taps.all.data() + taps.starts[target], taps.all.data() + taps.starts[target + 1]);
    if (width == 1) {
      T sum = 0;
      for (const Tap<T>& tap : own) sum += tap.weight * from[tap.offset];
      *to = sum;
      continue;
    }
    for_each_pack<T>(width, [&](int64_t i, auto step) SHUNT_VECTOR {
      Pack<T> sum = 0;
      for (const Tap<T>& tap : own) sum = sum + (step.load(from + tap.offset + i) * tap.weight);
      step.store(sum, to + i);
    });
  }
}

template <class T>
void resample_as(const Tensor& self, int64_t dim, IntArrayRef targets, IntArrayRef sources, ArrayRef<double> weights,
                 const Tensor& result) {
  const int64_t length = self.size(dim);
  const int64_t size = result.size(dim);
  const int64_t inner = result.stride(dim);
  const int64_t planes = result.numel() / (size * inner);
  // Along the last dimension, a band of planes is turned, so that each is one lane.
  const int64_t band = inner == 1 && planes >= 32 ? 32 : 1;
  const Taps<T> taps(size, inner * band, targets, sources, weights);
  const Tensor source = contiguous_as(self, scalar_type_of<T>);
  const Staged staged(result, scalar_type_of<T>);
  parallel_for((planes + band - 1) / band, (size + std::ssize(targets)) * ((inner * band) + 2),
               [&](int64_t begin, int64_t end) {
                 pool::Vector<T> turned(band > 1 ? (length + size) * band : 0);
                 for (int64_t plane = begin * band; plane < std::min(planes, end * band); plane += band) {
                   const T* from = source.raw_data<T>() + (plane * length * inner);
                   T* to = staged.data<T>() + (plane * size * inner);
                   if (band == 1) {
                     resample_rows(taps, from, to, inner, inner);
                     continue;
                   }
                   const int64_t width = std::min(band, planes - plane);
                   T* done = &turned[length * band];
                   copy_matrix<T>({turned.data(), band, 1}, Matrix<const T>{from, 1, length}, length, width);
                   resample_rows(taps, turned.data(), done, width, band);
                   copy_matrix<T>({to, size, 1}, Matrix<T>{done, 1, band}, width, size);
                 }
               });
  staged.finish();
}

auto resample_for(ScalarType dtype) { return dtype == kDouble ? resample_as<double> : resample_as<float>; }

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(resample_for);

void resample(const Tensor& self, int64_t dim, int64_t /*size*/, IntArrayRef targets, IntArrayRef sources,
              ArrayRef<double> weights, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(resample_for)(self.dtype())(self, dim, targets, sources, weights, result);
}

}  // namespace shunt::cpu
#endif
