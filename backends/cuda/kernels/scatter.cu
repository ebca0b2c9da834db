// Writing at indices. Nothing is written if any index is out of range.
//
// The picks are sorted by their targets, so that one thread combines all that meet, in the CPU's order. Only
// scatter_add, where sorting would cost ten times the work, uses atomics.
#include <shunt/backends/cuda/kernels/indexing.cuh>
#include <shunt/backends/cuda/kernels/pairs.cuh>
#include <shunt/ops/shapes/indexing.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

enum class Combine : std::uint8_t { Replace, Add, Multiply, Greatest, Least };

template <class W>
__device__ W combined(Combine combine, W old, W next) {
  // Integers wrap.
  using Wrapping = std::conditional_t<Real<W>, W, std::uint64_t>;
  if (combine == Combine::Add) return static_cast<Wrapping>(old) + next;
  if (combine == Combine::Multiply) return static_cast<Wrapping>(old) * next;
  return next != next || (combine == Combine::Greatest ? next > old : next < old) ? next : old;
}

template <class T>
struct PutSorted {
  __device__ void operator()(int64_t i) const {
    if (sorted.keys[sorted.count - 1] == out_of_range) return;
    const auto [before, first, after] = selection.position(i);
    const std::uint64_t key = sorted.keys[first];
    if (first > 0 && sorted.keys[first - 1] == key) return;
    const int64_t end = sorted.end_of(first + 1, [&](int64_t j) { return sorted.keys[j] == key; });
    const T* from = values + (before * selection.picks * selection.after.count) + after;
    T& target = result[selection.before[before][0] + key + selection.after[after][0]];
    if (combine == Combine::Replace) {
      target = from[sorted.values[end - 1] * selection.after.count];
      return;
    }
    Wide<T> total = widen(target);
#pragma unroll 4
    for (int64_t j = first; j < end; ++j)
      total = combined(combine, total, widen(from[sorted.values[j] * selection.after.count]));
    target = convert<T>(total);
  }

  Selection selection;
  Pairs sorted;
  std::uint64_t out_of_range;
  Combine combine;
  const T* values;
  T* result;
};

// `values` has an element for each selected one.
void put(Launcher& launcher, const Selection& selection, const Tensor& values, Combine combine, const Tensor& result) {
  if (selection.count() == 0) return;
  const int64_t out_of_range = result.geometry().extent();
  Pairs pairs(launcher, selection.picks);
  launcher.for_each(pairs.count, [=] __device__(int64_t pick) {
    const int64_t offset = selection.offset_of_pick(pick);
    pairs.set(pick, offset < 0 ? out_of_range : offset, pick);
  });
  pairs.sort(launcher, bits_for(out_of_range));
  visit_any(result.dtype(), [&]<class T>() {
    launcher.for_each(selection.count(),
                      PutSorted<T>{selection, pairs, static_cast<std::uint64_t>(out_of_range), combine,
                                   launcher.read<T>(values), static_cast<T*>(launcher.target(result))});
  });
}

template <class T>
void add_atomically(Launcher& launcher, const Selection& selection, const T* values, bool in_place, T* result) {
  int* refused = nullptr;
  if (in_place) {
    refused = launcher.room_for<int>(1);
    check(cudaMemsetAsync(refused, 0, sizeof(int), launcher.stream()));
    launcher.for_each(selection.picks, [index = selection.index, refused] __device__(int64_t pick) {
      if (index.offset(pick) < 0) *refused = 1;
    });
  }
  launcher.for_each(selection.picks, [=] __device__(int64_t pick) {
    using Atomic = std::conditional_t<kSame<T, int64_t>, unsigned long long, T>;
    const int64_t offset = selection.offset_of_pick(pick);
    if (offset >= 0 && (refused == nullptr || *refused == 0))
      atomicAdd(reinterpret_cast<Atomic*>(result + offset), values[pick]);
  });
}

void scatter_with(Combine combine, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                  const Tensor& result) {
  Launcher launcher(result.device());
  const bool in_place = result.is_alias_of(self);
  if (!result.is_same(self)) copy_elements(result, self);
  if (index.numel() == 0) return;
  const Selection selection = Selection::by_element(launcher, result, dim, index);
  const Tensor values = index.numel() == 1 ? rearranged(src, {}, {}) : rearranged(src, index.sizes(), src.strides());
  if (combine != Combine::Add || result.dtype() != lane_type(result.dtype()))
    return put(launcher, selection, values, combine, result);
  visit_lanes(result.dtype(), [&]<class T>() {
    add_atomically(launcher, selection, launcher.read<T>(values), in_place, static_cast<T*>(launcher.target(result)));
  });
}

}  // namespace

void index_put(const Tensor& self, OptionalTensorList indices, const Tensor& values, bool accumulate, bool wraps,
               const Tensor& result) {
  Launcher launcher(result.device());
  const Tensor spread = expanded(launcher.here(values), IndexedShape(self.sizes(), indices).sizes);
  const Selection selection = Selection::by_indices(launcher, result, indices, wraps);
  if (!result.is_same(self)) copy_elements(result, self);
  put(launcher, selection, spread, accumulate ? Combine::Add : Combine::Replace, result);
}

void scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, const Tensor& result) {
  scatter_with(Combine::Replace, self, dim, index, src, result);
}

void scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, const Tensor& result) {
  scatter_with(Combine::Add, self, dim, index, src, result);
}

void scatter_combine(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, std::string_view reduce,
                     const Tensor& result) {
  const Combine extreme = reduce == "amax" ? Combine::Greatest : Combine::Least;
  scatter_with(reduce == "prod" ? Combine::Multiply : extreme, self, dim, index, src, result);
}

}  // namespace shunt::cuda
