// Taking a view's chain of operators again on other tensors, in either direction.
#pragma once

#include <functional>
#include <vector>

#include <shunt/ops/core/tensor.h>

namespace shunt {

// What autograd tracks a view as a view of. Any other tensor is its own base.
Tensor base_of(const Tensor& tensor);

// Takes a tensor with the sizes of the view's base to the same view of it. If the chain has `as_strided` in it or
// is very long, or the base is nested, the tensor must have the base's strides too.
std::function<Tensor(const Tensor& base)> view_function(const Tensor& view);

// Takes a tensor that lies in its storage as the view does back to its base, as a view.
std::function<Tensor(const Tensor& view)> reverse_view_function(const Tensor& view);

// Tensors on Meta with the same sizes, strides and need for gradients, which share storages and are views of one
// another just as the originals are.
std::vector<Tensor> to_meta(TensorList tensors);

}  // namespace shunt
