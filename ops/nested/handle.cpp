#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/nested/handle.h>

namespace shunt {
namespace nested {
namespace {

struct Parts final : RefCounted {
  Parts(Tensor dense, Components::Shared places) : buffer(std::move(dense)), components(std::move(places)) {}

  Tensor buffer;
  Components::Shared components;
};

const Parts& parts_of(const TensorBase& tensor) {
  if (!tensor.is_nested()) unsupported("expected a nested tensor in the place of {}", summary(tensor));
  return static_cast<const Parts&>(*tensor.impl()->nested);
}

}  // namespace

Tensor nest(Tensor buffer, Components::Shared components) {
  if (components->dim() >= kMaxRank) fail("a nested tensor has at most {} dimensions, with its batch", kMaxRank);
  const TensorImpl& dense = *buffer.impl();
  Tensor tensor = make_tensor(dense, [&] { return TensorSpec{{}, dense.spec.dtype}; });
  TensorImpl& impl = *tensor.impl();
  Geometry& geometry = impl.spec.geometry;
  geometry.sizes.push_back(components->count());
  for (const int64_t size : components->pattern()) geometry.sizes.push_back(size);
  geometry.strides = Dims::filled(geometry.sizes.size(), 0);
  impl.numel = components->total(components->dim());
  impl.contiguous = components->is_contiguous();
  impl.keys |= Layer::NestedTensor;
  impl.base = dense.base;
  impl.root = dense.root;
  impl.follows_base = dense.follows_base;
  impl.nested = make_ref<Parts>(std::move(buffer), std::move(components));
  return tensor;
}

const Components& components_of(const TensorBase& tensor) { return *parts_of(tensor).components; }

const Tensor& buffer_of(const TensorBase& tensor) { return parts_of(tensor).buffer; }

Tensor as_view_of(const TensorBase& source, Tensor view) {
  TensorImpl& impl = *view.impl();
  if (impl.base && impl.root == source.impl()->root)
    impl.base = source.is_view() ? source.impl()->base : Ref<TensorImpl>::share(source.impl());
  return view;
}

}  // namespace nested

Tensor nested_twin_of(const TensorBase& source) {
  return nested::nest(twin_of(nested::buffer_of(source)), nested::shared(nested::components_of(source)));
}

}  // namespace shunt
