// The way from one window on a storage to another, as view operators.
#pragma once

#include <shunt/ops/views/view_step.h>

namespace shunt {

// It is the chain of steps that was really taken, where that leads back to `root`. Otherwise, or if a step
// addresses the storage, the path is absolute: one `as_strided` says it all.
class ViewPath {
 public:
  ViewPath(const TensorSpec& root, const TensorBase& view);
  // Absolute.
  ViewPath(const TensorSpec& root, const TensorSpec& view) : root_(root), view_(view), absolute_(true) {}
  // Just one step.
  explicit ViewPath(const ViewStep& step);

  // Where the chain of a tensor's steps begins.
  static const TensorSpec& origin(const TensorBase& tensor);

  const TensorSpec& root() const { return root_; }
  const TensorSpec& view() const { return view_; }
  bool is_absolute() const { return absolute_; }
  // First to last; none if the path is absolute.
  const pool::Vector<const ViewStep*>& steps() const { return steps_; }
  // Whether the root or any window on the way overlaps itself. A write cannot be undone step by step then.
  bool overlaps() const;
  void make_absolute();

  // The same view of `base`. An absolute path needs a base that lies in its storage as the root does.
  Tensor replay(const Tensor& base, bool copy = false) const;
  // A tensor like `base` whose view holds `view`.
  Tensor invert(const Tensor& base, const Tensor& view, InverseReturnMode mode) const;

 private:
  TensorSpec root_;
  TensorSpec view_;
  Ref<const ViewStep> last_;  // Keeps the chain alive.
  pool::Vector<const ViewStep*> steps_;
  bool absolute_ = false;
};

// Calls `visit(part of window, part of values)` for parts that cover the window and do not overlap themselves.
void for_each_disjoint_part(const Tensor& window, const Tensor& values, void (*visit)(const Tensor&, const Tensor&),
                            bool last_first = false);

}  // namespace shunt
