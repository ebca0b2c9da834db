#include <algorithm>

#include <shunt/ops/permute.h>
#include <shunt/ops/view.h>
#include <shunt/ops/views/view_step.h>

namespace shunt {

Tensor packed(const Tensor& tensor) {
  return tensor.geometry() == Geometry::contiguous(tensor.sizes()) ? tensor : tensor.clone(MemoryFormat::Contiguous);
}

Tensor undo_rearrangement(const Tensor& view, const Geometry& selection, IntArrayRef input_sizes, bool copy) {
  const Dims order = selection.stride_order();
  Tensor undone = view;
  if (!std::ranges::is_sorted(order)) undone = copy ? permute_copy(view, order) : view.permute(order);
  if (undone.sizes() != input_sizes || undone.is_same(view)) {
    undone = copy ? view_copy(undone, input_sizes) : undone.reshape(input_sizes);
  }
  return undone;
}

Tensor window_beside(const Tensor& tensor, const Geometry& from, const Geometry& to) {
  Geometry moved = tensor.geometry();
  moved.offset = from.offset;
  if (!moved.same_places(from))
    fail("expected the sizes {} and strides {}, but got {}", from.sizes, from.strides, tensor.geometry());
  return tensor.as_strided(to.sizes, to.strides, to.offset + tensor.storage_offset() - from.offset);
}

bool ViewStep::surely_exists_for(const Geometry& base) const {
  if (family_->reads != ViewReads::Strides) return true;
  // Only a change of dtype cares for the offset.
  Geometry moved = base;
  if (describe(input_).dtype == input_.dtype) moved.offset = input_.geometry.offset;
  return moved.same_places(input_.geometry);
}

Tensor ViewStep::apply(const Tensor& base, bool copy) const {
  if (copy) return call(*family_->copy, base);
  return take(surely_exists_for(base.geometry()) ? base : packed(base));
}

Tensor ViewStep::invert(const Tensor& base, const Tensor& view, InverseReturnMode mode) const {
  const bool copy = mode == InverseReturnMode::NeverView;
  if (view.dtype() != input_.dtype) {
    if (copy) return view_copy(view, input_.dtype);
    const bool as_it_was = mode == InverseReturnMode::AlwaysView || view.geometry() == describe(input_).geometry;
    return (as_it_was ? view : packed(view)).view(input_.dtype);
  }
  if (family_->scatter == nullptr) {
    Tensor undone = undo_rearrangement(view, selection(), input_.geometry.sizes, copy);
    if (mode != InverseReturnMode::AlwaysView || undone.is_alias_of(view)) return undone;
    fail("cannot undo {} as a view: no strides show {} as {}", family_->view->name(), view.geometry(), undone.sizes());
  }
  if (mode != InverseReturnMode::AlwaysView) return call(*family_->scatter, {base, view});

  return window_beside(view, describe(input_).geometry, input_.geometry);
}

}  // namespace shunt
