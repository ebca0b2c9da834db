#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/records/destination.h>

namespace shunt {

void resize_if_empty(Tensor& out, const Geometry& result, Arguments inputs) {
  if (out.numel() > 0 || out.geometry().sizes == result.sizes) return;
  for (const Value& input : inputs) {
    input.for_each_tensor([&](const TensorBase& tensor) {
      if (tensor.is_same(out)) fail("'out' cannot take the sizes {}: it is also an input", result.sizes);
    });
  }
  if (out.is_view() || out.requires_grad())
    fail("'out' cannot take the sizes {}: it is a view or needs gradients", result.sizes);
  TensorImpl& impl = *out.impl();
  Geometry geometry = Geometry::dense(result.sizes, result.stride_order());
  const std::size_t bytes = geometry.extent() * out.element_size();
  impl.storage =
      impl.storage->is_traced() ? Storage::traced(impl.device, bytes) : Storage::allocate(impl.device, bytes);
  impl.spec.geometry = geometry;
  impl.view_step = {};
  impl.measure();
}

void check_apart(TensorList outs) {
  for (std::size_t i = 1; i < outs.size(); ++i) {
    for (const Tensor& earlier : outs.first(i)) {
      if (outs[i].is_same(earlier) || overlap(outs[i], earlier))
        fail("two results cannot be written to the same memory");
    }
  }
}

void check_unusual_destination(const TensorSpec& result, const Tensor& target, Overwrites overwrites) {
  if (result.geometry.sizes != target.geometry().sizes) {
    fail("the result has sizes {}, but the tensor to write it to has {}", result.geometry.sizes, target.sizes());
  }
  if (!can_cast(result.dtype, target.dtype())) {
    fail("the result is {}, which cannot be written to a tensor of {}", result.dtype, target.dtype());
  }
  if (overwrites != Overwrites::Repeatedly && overlaps_itself(target.geometry())) {
    fail("cannot write to a tensor whose elements share memory ({}); clone it first", target.geometry());
  }
}

bool may_write_while_reading(const Tensor& target, const Tensor& input, bool input_is_self, Overwrites overwrites) {
  const bool same = input.element_size() == target.element_size() && input.geometry().same_places(target.geometry());
  if (same) return overwrites >= Overwrites::Any || (overwrites == Overwrites::Self && input_is_self);
  if (!overlap(target, input)) return true;
  if (overwrites == Overwrites::Any) {
    fail("an input ({}) partly overlaps the tensor to write to ({}); clone it first", input.geometry(),
         target.geometry());
  }
  return overwrites == Overwrites::Repeatedly;
}

Device result_device(Arguments arguments, Backend kernel_backend, bool transfers) {
  std::optional<Device> named;
  std::optional<Device> found;
  for (const Value& argument : arguments) {
    if (argument.kind() == Value::Kind::Device) named = argument.unchecked<Device>();
    argument.for_each_tensor([&](const TensorBase& tensor) {
      if (!transfers && tensor.is_cpu() && tensor.dim() == 0) return;
      if (!found) found = tensor.device();
      if (!transfers && found != tensor.device()) {
        fail("expected tensors on one device, but got {} and {}; move one with to()", *found, tensor.device());
      }
    });
  }
  return named.value_or(found.value_or(kernel_backend));
}

}  // namespace shunt
