// Reading at indices.
#include <shunt/backends/cuda/kernels/indexing.cuh>
#include <shunt/ops/shapes/indexing.h>
#include <shunt/ops/shapes/reductions.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

// Several indices become one, of offsets.
Index joined(Launcher& launcher, std::span<const Index> all, int64_t picks) {
  int64_t* offsets = launcher.room_for<int64_t>(picks);
  for (const Index index : all) {
    const bool first = index.dim == all[0].dim;
    launcher.for_each(picks, [=] __device__(int64_t i) {
      const int64_t before = first ? 0 : offsets[i];
      const int64_t own = index.offset(i);
      offsets[i] = before < 0 || own < 0 ? -1 : before + own;
    });
  }
  return {launcher, offsets, 0, INT64_MAX, 1, false};
}

template <class Unit>
void read_as(Launcher& launcher, const Selection& selection, const Unit* from, Unit* to, int shift) {
  launcher.for_each(selection.count(), [=] __device__(int64_t i) {
    const auto [before, pick, after] = selection.position(i);
    const int64_t offset = selection.offset_of_pick(pick);
    to[i] = offset < 0 ? Unit{} : from[(selection.before[before][0] + offset + selection.after[after][0]) >> shift];
  });
}

// `picked` divides every offset that the picks have. Runs of adjacent elements move in wider units.
void read_selection(Launcher& launcher, Selection selection, int64_t picked, const Tensor& self, const Tensor& result) {
  const void* from = launcher.source(self);
  void* to = launcher.target(result);
  const int64_t element = self.element_size();
  int64_t unit = element;
  if (Places<>& after = selection.after; after.rank > 0 && after.strides[0][0] == 1) {
    int64_t steps = picked | after.sizes[0];
    for (int d = 0; d < Places<>::kMostRank; ++d)
      steps |= selection.before.strides[d][0] | (d > 0 ? after.strides[d][0] : 0);
    unit = common_unit(from, to, steps * element);
    after.strides[0][0] = unit / element;
    after.sizes[0] /= unit / element;
    after.count /= unit / element;
  }
  visit_unit(unit, [&]<class Unit>() {
    read_as(launcher, selection, static_cast<const Unit*>(from), static_cast<Unit*>(to),
            std::countr_zero(static_cast<std::uint64_t>(unit / element)));
  });
}

bool is_indexed(OptionalTensorList indices, int64_t dim) { return dim < std::ssize(indices) && given(indices[dim]); }

}  // namespace

Selection Selection::by_indices(Launcher& launcher, const Tensor& self, OptionalTensorList indices, bool wraps) {
  const IndexedShape shape(self.sizes(), indices);
  const int64_t picks = checked_numel(shape.broadcast);
  pool::Vector<Index> all;
  Dims whole;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (!is_indexed(indices, d)) {
      whole.push_back(d);
      continue;
    }
    // As in ATen, indices may be on the CPU.
    const Tensor index =
        expanded(indices[d]->is_cpu() ? launcher.copy_of(*indices[d], kLong) : *indices[d], shape.broadcast);
    all.emplace_back(launcher, launcher.read<int64_t>(index), d, self.size(d), self.stride(d), wraps);
  }
  Selection selection{all.size() == 1 ? all[0] : joined(launcher, all, picks), picks};
  for (int64_t i = std::ssize(whole); i-- > 0;)
    (i < shape.position ? selection.before : selection.after).add(self.size(whole[i]), {self.stride(whole[i])});
  return selection;
}

Selection Selection::by_element(Launcher& launcher, const Tensor& self, int64_t dim, const Tensor& index) {
  const int64_t along = wrap_dim(dim, self.dim());
  Selection selection{{launcher, launcher.read<int64_t>(index), dim, length_along(self, dim),
                       self.dim() > 0 ? self.stride(along) : 0, false},
                      index.numel()};
  for (int64_t d = std::min(index.dim(), self.dim()); d-- > 0;)
    selection.beside.add(index.size(d), {d == along ? 0 : self.stride(d)});
  return selection;
}

void index(const Tensor& self, OptionalTensorList indices, bool wraps, const Tensor& result) {
  Launcher launcher(result.device());
  int64_t picked = 0;
  for (int64_t d = 0; d < self.dim(); ++d) picked |= is_indexed(indices, d) ? self.stride(d) : 0;
  read_selection(launcher, Selection::by_indices(launcher, self, indices, wraps), picked, self, result);
}

void gather(const Tensor& self, int64_t dim, const Tensor& index, bool /*sparse_grad*/, const Tensor& result) {
  Launcher launcher(result.device());
  read_selection(launcher, Selection::by_element(launcher, self, dim, index), 1, launcher.here(self), result);
}

}  // namespace shunt::cuda
