#include <new>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/dispatcher/tensor/tensor_base.h>

namespace shunt {

// Built before every other static object and never destroyed, so that those may hold tensors.
alignas(std::max_align_t) std::byte TensorImpl::undefined_bytes[sizeof(TensorImpl)];

namespace {

[[gnu::constructor(101)]] void build_undefined_tensor() {
  auto* impl = ::new (TensorImpl::undefined()) TensorImpl(kCPU, {}, {Geometry::contiguous(0)});
  impl->keys = Layer::Undefined;
}

}  // namespace

TensorImpl::TensorImpl(Device place, Ref<Storage> memory, TensorSpec described)
    : spec(std::move(described)), device(place), keys(place.backend()), storage(std::move(memory)) {
  measure();
}

void* TensorBase::data_ptr() const {
  if (storage() == nullptr) fail("data_ptr: the tensor is undefined");
  if (storage()->is_traced() || is_on(Layer::StandIn))
    unsupported("data_ptr: a value cannot be read while a function is traced; return the tensor, and read it then");
  if (is_nested()) unsupported("data_ptr: the tensor is nested; ask its values() or a component");
  if (const Ref<DeferredContents> deferred = storage()->deferred) deferred->materialize(*storage());
  if (storage()->data() != nullptr) return raw_data();
  if (numel() > 0) unsupported("data_ptr: a tensor on {} has no memory", device());
  return nullptr;
}

void TensorBase::fail_no_dimension(int64_t d) const { fail("{} has no dimension {}", summary(*this), d); }

void TensorBase::fail_ragged(int64_t d) const {
  fail("dimension {} of {} is ragged, so it has no one size; see component_sizes()", d, summary(*this));
}

void TensorBase::fail_dtype(ScalarType asked) const {
  fail("data_ptr: asked for {} elements, but the tensor holds {}", asked, dtype());
}

std::string summary(const TensorBase& tensor) {
  if (!tensor.defined()) return "undefined";
  const std::string text =
      format("{}{}{}", tensor.is_nested() ? "nested " : "", short_name(tensor.dtype()), tensor.sizes());
  return tensor.is_cpu() ? text : format("{}@{}", text, tensor.device());
}

bool overlap(const TensorBase& a, const TensorBase& b) {
  return a.is_alias_of(b) &&
         (a.is_nested() || b.is_nested() || overlap(a.geometry(), a.element_size(), b.geometry(), b.element_size()));
}

}  // namespace shunt
