// gather and the scatters, which have an index for each element.
#include <algorithm>
#include <cmath>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/dispatcher/tensor/visit_dtype.h>
#include <shunt/ops/shapes/reductions.h>

#include "operators_cpu.h"

namespace shunt {
namespace {

// Walks over an index, beside the tensor that it indexes and one that has an element for each of its own.
class IndexWalk {
 public:
  // Checks every index, before anything is written.
  IndexWalk(const Tensor& indexed, int64_t dim, const Tensor& index, const Tensor& beside)
      : index_(cpu::contiguous_as(index, kLong)),
        sizes_(index.sizes()),
        indexed_(indexed.strides()),
        beside_(beside.strides()) {
    const auto size = static_cast<std::uint64_t>(length_along(indexed, dim));
    const std::span all(index_.raw_data<int64_t>(), index_.numel());
    // Either term is negative for a wrong index. With no early exit, the loop vectorizes.
    std::uint64_t signs = 0;
    for (const std::uint64_t value : all) signs |= value | (size - 1 - value);
    if (signs >> 63 != 0) {
      fail("index {} is out of range for dimension {}, of size {}",
           *std::ranges::find_if(all, [=](std::uint64_t value) { return value >= size; }), dim, size);
    }
    for (Dims* dims : {&sizes_, &indexed_, &beside_}) {
      if (dims->empty()) dims->push_back(1);
    }
    step_ = std::exchange(indexed_[wrap_dim(dim, indexed.dim())], 0);
    for (std::size_t d = sizes_.size(); d-- > 0;) {
      if (sizes_[d] != 1) continue;
      for (Dims* dims : {&sizes_, &indexed_, &beside_}) dims->erase(d);
    }
    for (Dims* dims : {&sizes_, &indexed_, &beside_}) {
      while (dims->size() < 2) dims->insert(0, 1);
    }
  }

  int64_t length() const { return sizes_.back(); }
  int64_t rows() const { return index_.numel() == 0 ? 0 : index_.numel() / length(); }

  // Calls `visit(offset in the indexed tensor, offset in the other)` in row-major order.
  template <class Visit>
  void for_each(int64_t begin, int64_t end, Visit visit) const {
    const int64_t count = length();
    const int64_t step = step_;
    const int64_t second = std::ssize(sizes_) - 2;
    const int64_t indexed_stride = indexed_.back();
    const int64_t beside_stride = beside_.back();
    const int64_t* index = index_.raw_data<int64_t>() + (begin * count);
    for (int64_t row = begin; row < end;) {
      int64_t indexed = 0;
      int64_t beside = 0;
      for (int64_t d = second, rest = row; d >= 0; rest /= sizes_[d--]) {
        indexed += rest % sizes_[d] * indexed_[d];
        beside += rest % sizes_[d] * beside_[d];
      }
      for (const int64_t last = std::min(end, row - (row % sizes_[second]) + sizes_[second]); row < last; ++row) {
#pragma GCC unroll 2
        for (int64_t i = 0; i < count; ++i)
          visit(indexed + (i * indexed_stride) + (*index++ * step), beside + (i * beside_stride));
        indexed += indexed_[second];
        beside += beside_[second];
      }
    }
  }

 private:
  Tensor index_;
  Dims sizes_;
  Dims indexed_;
  Dims beside_;
  int64_t step_;
};

template <class Combine>
void scatter_with(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, const Tensor& result,
                  const Combine& combine) {
  const IndexWalk walk(result, dim, index, src);
  if (!result.is_same(self)) cpu::copy_elements(result, self);
  visit_dtype(result.dtype(), [&]<class T>() {
    T* target = result.raw_data<T>();
    const T* source = src.raw_data<T>();
    const auto scatter_rows = [&](int64_t begin, int64_t end) {
      walk.for_each(begin, end, [=](int64_t to, int64_t from) {
        target[to] = convert_element<T>(combine(target[to], source[from]));
      });
    };
    // Along the last dimension, no two rows of the index reach one element.
    const bool rows_are_apart = wrap_dim(dim, index.dim()) + 1 == index.dim() && walk.length() == index.size(-1);
    rows_are_apart ? cpu::parallel_for(walk.rows(), (4 * walk.length()) + 16, scatter_rows)
                   : scatter_rows(0, walk.rows());
  });
}

bool is_nan(auto element) { return std::isnan(static_cast<double>(element)); }

}  // namespace

void cpu::gather(const Tensor& self, int64_t dim, const Tensor& index, bool /*sparse_grad*/, const Tensor& result) {
  const IndexWalk walk(self, dim, index, result);
  visit_dtype(result.dtype(), [&]<class T>() {
    T* target = result.raw_data<T>();
    const T* source = self.raw_data<T>();
    parallel_for(walk.rows(), (4 * walk.length()) + 16, [&](int64_t begin, int64_t end) {
      walk.for_each(begin, end, [=](int64_t from, int64_t to) { target[to] = source[from]; });
    });
  });
}

void cpu::scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, const Tensor& result) {
  scatter_with(self, dim, index, src, result, [](auto /*old*/, auto element) { return element; });
}

void cpu::scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, const Tensor& result) {
  scatter_with(self, dim, index, src, result, std::plus());
}

void cpu::scatter_combine(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                          std::string_view reduce, const Tensor& result) {
  if (reduce == "prod") return scatter_with(self, dim, index, src, result, std::multiplies());
  scatter_with(self, dim, index, src, result, [greatest = reduce == "amax"](auto old, auto element) {
    return is_nan(element) || (greatest ? element > old : element < old) ? element : old;
  });
}

}  // namespace shunt
