// Between the tensors that users hold and the values that pure operators compute with.
//
// A user's tensor always has eager's sizes, strides, offset and storage. Once a storage is written, its contents
// are a value: that of one window on it, the root. Any other window is read by replaying its views on that value,
// and written by inverting them, so no tensor is ever stale and a write costs the same however many views there are.
#pragma once

#include <shunt/dispatcher/keys.h>
#include <shunt/ops/core/tensor.h>

namespace shunt::functionalization {

// Operators on values run with these layers off. The functions below expect that.
inline constexpr KeySet kUserLayers{Layer::Autograd, Layer::InplaceOrView, Layer::Functionalize, Layer::StandIn};

// The present value of a user's tensor. It has the same sizes and dtype, but any strides.
Tensor read(const TensorBase& tensor);

// Gives a user's tensor a new value, which nobody may write to afterwards.
void write(const TensorBase& tensor, const Tensor& value);

// A tensor for the user with that value, laid out as eager's would be.
Tensor wrap(const Tensor& value, const Geometry& eager);

// The same on a storage of its own, of at least `bytes`. If that layout overlaps itself, it must not be written to.
Tensor hold(const Tensor& value, const Geometry& eager, std::size_t bytes = 0);

// What is known of a storage without memory.
struct Held {
  TensorSpec root;
  Tensor value;    // Of the root.
  bool addressed;  // Whether a read or a write went by places in the storage, and so depended on the root's layout.
};
Held held_by(const Storage& storage);

}  // namespace shunt::functionalization
