// Tensors made without a dispatch, for kernels and layers. None of them has history or is tracked as a view.
#pragma once

#include <shunt/ops/core/tensor.h>

namespace shunt {

template <class... Arguments>
Tensor make_tensor(Arguments&&... arguments) {
  return Tensor(TensorBase(make_ref<TensorImpl>(std::forward<Arguments>(arguments)...)));
}

// Uninitialized.
inline Tensor allocate(const TensorSpec& spec, Device device) {
  return make_tensor(device, [&] { return spec; });
}

// Another window on the same storage. The caller vouches that it lies inside.
inline Tensor window_on(const TensorBase& source, const TensorSpec& spec) {
  return make_tensor(*source.impl(), [&] { return spec; });
}

Tensor nested_twin_of(const TensorBase& source);

// The same window under a new handle.
inline Tensor twin_of(const TensorBase& source) {
  if (source.is_nested()) return nested_twin_of(source);
  Tensor twin = window_on(source, source.spec());
  twin.impl()->view_step = source.impl()->view_step;
  return twin;
}

// What a tracked view's chain begins at: its base, or a nested base's buffer.
inline Tensor root_of(const TensorBase& tensor) {
  return Tensor(TensorBase(Ref<TensorImpl>::share(const_cast<TensorImpl*>(tensor.impl()->root))));
}

// All of a tensor's storage, as one row of that dtype.
inline TensorSpec whole_storage(const Storage& storage, ScalarType dtype) {
  return {Geometry::contiguous(static_cast<int64_t>(storage.nbytes()) / element_size(dtype)), dtype};
}

}  // namespace shunt
