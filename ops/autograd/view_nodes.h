// The derivatives of every view and of every write through one. They follow from the view's rule.
#pragma once

#include <shunt/ops/autograd/node.h>
#include <shunt/ops/views/view_path.h>

namespace shunt::autograd {

// For the view that a path takes of a root.
Ref<Node> make_view_node(ViewPath path, Edge root);

// For a root after the view that a path takes of it was overwritten.
Ref<Node> make_write_node(ViewPath path, Edge root_before, Edge written);

// Gives history to a view of `source`, or to a copy of that view.
void record_view(const Tensor& result, const Tensor& source, const ViewStep& step);

void record_scatter(const Tensor& result, const Tensor& self, const Tensor& source, ViewPath path);

}  // namespace shunt::autograd
