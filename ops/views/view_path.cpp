#include <algorithm>

#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/as_strided.h>
#include <shunt/ops/slice.h>
#include <shunt/ops/view.h>
#include <shunt/ops/views/view_path.h>

namespace shunt {
namespace {

bool same_window(const TensorSpec& a, const TensorSpec& b) {
  return a.dtype == b.dtype && a.geometry.same_places(b.geometry);
}

// How many elements of a row make up whole elements of another dtype.
int64_t convertible_length(const Tensor& row, ScalarType dtype) {
  const int64_t group = std::max<int64_t>(1, element_size(dtype) / row.element_size());
  return row.numel() / group * group;
}

// A whole storage as a row of another dtype.
Tensor reinterpreted(const Tensor& row, ScalarType dtype, bool copy) {
  if (row.dtype() == dtype) return row;
  const int64_t length = convertible_length(row, dtype);
  return copy ? view_copy(slice_copy(row, 0, 0, length), dtype) : row.slice(0, 0, length).view(dtype);
}

}  // namespace

ViewPath::ViewPath(const TensorSpec& root, const TensorBase& view)
    : root_(root), view_(view.spec()), last_(Ref<const ViewStep>::share(ViewStep::of(view))) {
  const TensorSpec* reached = &view_;
  for (const ViewStep* step = last_.get(); !same_window(*reached, root_); step = step->previous()) {
    if (step == nullptr || step->family().reads == ViewReads::Storage) {
      make_absolute();
      return;
    }
    // A step that changes nothing, such as `alias`, need not be repeated.
    if (!same_window(*reached, step->input())) steps_.push_back(step);
    reached = &step->input();
  }
  std::ranges::reverse(steps_);
}

ViewPath::ViewPath(const ViewStep& step)
    : root_(step.input()), view_(step.describe(root_)), last_(Ref<const ViewStep>::share(&step)), steps_{&step} {
  if (step.family().reads == ViewReads::Storage) make_absolute();
}

const TensorSpec& ViewPath::origin(const TensorBase& tensor) {
  const TensorSpec* spec = &tensor.spec();
  for (const ViewStep* step = ViewStep::of(tensor); step != nullptr; step = step->previous()) spec = &step->input();
  return *spec;
}

bool ViewPath::overlaps() const {
  return overlaps_itself(view_.geometry) || overlaps_itself(root_.geometry) ||
         std::ranges::any_of(steps_, [](const ViewStep* step) { return overlaps_itself(step->input().geometry); });
}

void ViewPath::make_absolute() {
  steps_.clear();
  absolute_ = true;
}

Tensor ViewPath::replay(const Tensor& base, bool copy) const {
  if (absolute_) {
    const Tensor source = reinterpreted(base, view_.dtype, copy);
    const Geometry& window = view_.geometry;
    return copy ? as_strided_copy(source, window.sizes, window.strides, window.offset)
                : source.as_strided(window.sizes, window.strides, window.offset);
  }
  Tensor view = base;
  for (const ViewStep* step : steps_) view = step->apply(view, copy);
  return view;
}

Tensor ViewPath::invert(const Tensor& base, const Tensor& view, InverseReturnMode mode) const {
  const bool copy = mode == InverseReturnMode::NeverView;
  if (absolute_) {
    if (mode == InverseReturnMode::AlwaysView) return window_beside(view, view_.geometry, root_.geometry);
    const Geometry& window = view_.geometry;
    const Tensor row =
        as_strided_scatter(reinterpreted(base, view_.dtype, copy), view, window.sizes, window.strides, window.offset);
    if (row.dtype() == base.dtype()) return row;
    return slice_scatter(base, reinterpreted(row, base.dtype(), copy), 0, 0, convertible_length(base, row.dtype()));
  }
  // Only a scatter looks at its base, so the views are taken as far as the last one.
  pool::Vector<Tensor> bases(steps_.size());
  if (mode != InverseReturnMode::AlwaysView) {
    std::size_t needed = steps_.size();
    while (needed > 0 && steps_[needed - 1]->family().scatter == nullptr) --needed;
    for (std::size_t i = 0; i < needed; ++i) bases[i] = i == 0 ? base : steps_[i - 1]->apply(bases[i - 1], copy);
  }
  Tensor undone = view;
  for (std::size_t i = steps_.size(); i-- > 0;) undone = steps_[i]->invert(bases[i], undone, mode);
  return undone;
}

void for_each_disjoint_part(const Tensor& window, const Tensor& values, void (*visit)(const Tensor&, const Tensor&),
                            bool last_first) {
  if (!overlaps_itself(window.geometry())) return visit(window, values);
  // Take apart the shortest dimension that ends the overlap, or failing that the shortest of all.
  std::pair<bool, int64_t> best{true, INT64_MAX};
  int64_t chosen = 0;
  for (int64_t dim = 0; dim < window.dim(); ++dim) {
    Geometry rest = window.geometry();
    rest.sizes[dim] = 1;
    const std::pair cost{overlaps_itself(rest), window.size(dim)};
    if (window.size(dim) == 1 || cost >= best) continue;
    best = cost;
    chosen = dim;
  }
  for (int64_t i = 0; i < window.size(chosen); ++i) {
    const int64_t index = last_first ? -1 - i : i;
    for_each_disjoint_part(window.select(chosen, index), values.select(chosen, index), visit, last_first);
  }
}

}  // namespace shunt
