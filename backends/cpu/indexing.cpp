// Reading and writing at tensors of indices.
#include <algorithm>
#include <array>
#include <cstring>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/offsets.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/dispatcher/tensor/visit_dtype.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/indexing.h>

#include "operators_cpu.h"

namespace shunt {
namespace {

using cpu::Offsets;

// Contiguous, and a copy only if it must be.
Tensor expanded_as(const Tensor& tensor, IntArrayRef sizes, ScalarType dtype) {
  if (tensor.sizes() == sizes) return cpu::contiguous_as(tensor, dtype);
  Tensor copy = allocate({Geometry::contiguous(sizes), dtype}, kCPU);
  cpu::copy_elements(copy, tensor);
  return copy;
}

// Where the selected elements lie in a tensor, as runs. In row-major order of the selection, a run begins at
// each sum of one offset from `before`, one from `picked` and one from `after`.
struct Selection {
  Selection(const Tensor& self, OptionalTensorList indices, bool wraps)
      : shape(self.sizes(), indices), picked(checked_numel(shape.broadcast)) {
    Dims whole;
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      if (dim < std::ssize(indices) && given(indices[dim])) {
        pick(*indices[dim], dim, self.size(dim), self.stride(dim), wraps ? -self.size(dim) : 0);
      } else {
        whole.push_back(dim);
      }
    }
    int64_t count = std::ssize(whole);
    for (; count > shape.position && self.stride(whole[count - 1]) == run; --count) run *= self.size(whole[count - 1]);
    for (int64_t i = 0; i < count; ++i)
      cpu::extend(i < shape.position ? before : after, self.size(whole[i]), self.stride(whole[i]));
  }

  void pick(const Tensor& index, int64_t dim, int64_t size, int64_t stride, int64_t least) {
    const Tensor expanded = expanded_as(index, shape.broadcast, kLong);
    for (const auto* next = expanded.raw_data<int64_t>(); int64_t& offset : picked) {
      const int64_t value = *next++;
      if (value < least || value >= size)
        fail("index {} is out of range for dimension {}, of size {}", value, dim, size);
      offset += (value < 0 ? value + size : value) * stride;
    }
  }

  int64_t picks() const { return std::ssize(before) * std::ssize(picked); }
  int64_t elements_per_pick() const { return std::ssize(after) * run; }

  // Calls `visit(offset in the tensor, offset in the selection, length)` for the runs of some picks.
  template <class Visit>
  void for_each_run(int64_t begin, int64_t end, const Visit& visit) const {
    const int64_t length = run;
    const std::span<const int64_t> rest = after;
    for (int64_t position = begin * elements_per_pick(); begin < end;) {
      const int64_t first = begin % std::ssize(picked);
      const auto some = std::span(picked).subspan(first, std::min(std::ssize(picked) - first, end - begin));
      const int64_t base = before[begin / std::ssize(picked)];
      if (length == 1 && rest.size() == 1) {
        for (const int64_t pick : some) visit(base + pick, position++, 1);
      } else {
        for (const int64_t pick : some) {
          for (const int64_t offset : rest)
            visit(base + pick + offset, std::exchange(position, position + length), length);
        }
      }
      begin += std::ssize(some);
    }
  }

  IndexedShape shape;
  Offsets before{0};
  Offsets picked;
  Offsets after{0};
  int64_t run = 1;
};

template <class T>
void copy_run(T* to, const T* from, int64_t count) {
  if (count == 1) {
    *to = *from;
  } else {
    std::memcpy(to, from, count * sizeof(T));
  }
}

}  // namespace

void cpu::index(const Tensor& self, OptionalTensorList indices, bool wraps, const Tensor& result) {
  const Selection selection(self, indices, wraps);
  visit_dtype(self.dtype(), [&]<class T>() {
    const T* source = self.raw_data<T>();
    T* target = result.raw_data<T>();
    parallel_for(selection.picks(), selection.elements_per_pick() + 4, [&](int64_t begin, int64_t end) {
      selection.for_each_run(begin, end,
                             [=](int64_t from, int64_t to, int64_t run) { copy_run(target + to, source + from, run); });
    });
  });
}

void cpu::index_put(const Tensor& self, OptionalTensorList indices, const Tensor& values, bool accumulate, bool wraps,
                    const Tensor& result) {
  // Every index is checked before anything is written.
  const Selection selection(result, indices, wraps);
  if (!result.is_same(self)) copy_elements(result, self);
  if (selection.picks() == 0) return;
  const Tensor expanded = expanded_as(values, selection.shape.sizes, values.dtype());
  visit_dtype(self.dtype(), [&]<class T>() {
    const T* source = expanded.raw_data<T>();
    T* target = result.raw_data<T>();
    const auto put = [=](int64_t to, int64_t from, int64_t run) { copy_run(target + to, source + from, run); };
    const auto add = [=](int64_t to, int64_t from, int64_t run) {
      for (int64_t i = 0; i < run; ++i) target[to + i] = convert_element<T>(target[to + i] + source[from + i]);
    };
    accumulate ? selection.for_each_run(0, selection.picks(), add) : selection.for_each_run(0, selection.picks(), put);
  });
}

Tensor cpu::nonzero(const Tensor& self) {
  const Tensor mask = contiguous_as(self, kBool);
  const auto* holds = mask.raw_data<std::uint8_t>();
  int64_t count = 0;
  for (int64_t i = 0; i < mask.numel(); ++i) count += holds[i] != 0 ? 1 : 0;
  Tensor result = allocate({Geometry::contiguous({count, self.dim()}), kLong}, kCPU);
  auto* next = result.raw_data<int64_t>();
  if (result.numel() == 0) return result;
  // The places in a row are collected without a branch, which a mask of random bits would defeat.
  const int64_t length = self.size(-1);
  std::array<int64_t, 256> found;
  Dims index = Dims::filled(self.dim() - 1, 0);
  for (const auto* row = holds; row < holds + mask.numel(); row += length) {
    for (int64_t first = 0; first < length; first += std::ssize(found)) {
      std::size_t taken = 0;
      for (int64_t i = first; i < std::min(length, first + std::ssize(found)); taken += row[i++] != 0 ? 1 : 0)
        found[taken] = i;
      for (const int64_t place : std::span(found).first(taken)) {
        for (const int64_t outer : index) *next++ = outer;
        *next++ = place;
      }
    }
    for (int64_t d = self.dim() - 2; d >= 0 && ++index[d] == self.sizes()[d]; --d) index[d] = 0;
  }
  return result;
}

}  // namespace shunt
