// A nested tensor is a handle on a dense buffer and the places of its components in that.
//
// The buffer is a vector with adjacent elements, under a handle that nobody else holds. It has the history, the
// version and the view chain, so autograd and functionalization see a dense tensor, and its gradient is zero wherever
// no component lies.
#pragma once

#include <shunt/ops/core/tensor.h>
#include <shunt/ops/nested/components.h>

namespace shunt::nested {

Tensor nest(Tensor buffer, Components::Shared components);

// These refuse a dense tensor, as unsupported.
const Components& components_of(const TensorBase& tensor);
const Tensor& buffer_of(const TensorBase& tensor);

inline Components::Shared shared(const Components& components) { return Components::Shared::share(&components); }

// The tensor itself, or a nested one's buffer.
inline const Tensor& dense_of(const TensorBase& tensor) {
  return tensor.is_nested() ? buffer_of(tensor) : as_tensor(tensor);
}

// The same with `change` applied to that, and a nested one's components round it again.
template <class Change>
Tensor with_dense(const TensorBase& tensor, const Change& change) {
  Tensor changed = change(dense_of(tensor));
  return tensor.is_nested() ? nest(std::move(changed), shared(components_of(tensor))) : changed;
}

// Makes a tracked view of a nested tensor's buffer count as one of the nested tensor.
Tensor as_view_of(const TensorBase& source, Tensor view);

}  // namespace shunt::nested
