// The tensor as the dispatcher knows it: a shared handle to sizes, strides, a dtype and a storage.
// `Tensor` adds the operator methods, and no data.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include <shunt/dispatcher/backend.h>
#include <shunt/dispatcher/base/ref.h>
#include <shunt/dispatcher/keys.h>
#include <shunt/dispatcher/tensor/geometry.h>
#include <shunt/dispatcher/tensor/scalar_type.h>
#include <shunt/dispatcher/tensor/storage.h>

namespace shunt {

// All of a tensor but its place and contents: what a shape rule says of a result.
struct TensorSpec {
  Geometry geometry;
  ScalarType dtype = kFloat;
};

class TensorImpl final : public RefCounted {
 public:
  // A tensor on fresh memory. It takes a function so that the spec is built in place.
  template <std::invocable Describe>
  TensorImpl(Device place, const Describe& describe) : spec(describe()), device(place), keys(place.backend()) {
    allocate();
  }
  // A window on another tensor's storage.
  template <std::invocable Describe>
  TensorImpl(const TensorImpl& source, const Describe& describe)
      : spec(describe()), device(source.device), keys(source.keys - Layer::Autograd), storage(source.storage) {
    measure();
  }
  // A window on a storage, or with a null one a tensor that has sizes alone.
  TensorImpl(Device place, Ref<Storage> memory, TensorSpec described);

  // Call after changing the spec.
  void measure();

  // The one object behind every undefined tensor.
  static TensorImpl* undefined() { return reinterpret_cast<TensorImpl*>(undefined_bytes); }

  TensorSpec spec;
  int64_t numel = 0;
  bool contiguous = true;
  Device device;
  KeySet keys;
  Ref<Storage> storage;

  // The rest belongs to the layers.

  Ref<TensorImpl> base;           // What autograd tracks this as a view of. A base has no base.
  const TensorImpl* root = this;  // The base, or else this; for a nested one, its buffer.
  Ref<RefCounted> nested;         // The buffer and the components of a nested tensor.
  Ref<RefCounted> view_step;      // The last of the views that led here.
  Ref<RefCounted> history;        // The autograd node that made it,
  std::uint32_t output = 0;       // and which of that node's results it is.
  bool follows_base = true;       // False for a view taken while gradients were off.
  // A base counts the changes of its history; a view holds the count that its own history reflects.
  std::atomic<std::uint32_t> history_epoch{0};

 private:
  void allocate();

  alignas(std::max_align_t) static std::byte undefined_bytes[];
};

inline void TensorImpl::measure() {
  const Geometry& geometry = spec.geometry;
  int64_t count = 1;
  bool packed = true;
  bool unusual = geometry.dim() > kMaxRank;
  for (std::size_t d = geometry.sizes.size(); d-- > 0;) {
    const int64_t size = geometry.sizes[d];
    packed &= size == 1 || geometry.strides[d] == count;
    unusual |= __builtin_mul_overflow(count, size, &count) || size <= 0;
  }
  numel = unusual ? checked_numel(geometry.sizes) : count;
  contiguous = packed || numel == 0;
}

inline void TensorImpl::allocate() {
  measure();
  const bool plain = contiguous && spec.geometry.offset == 0 && numel < INT64_MAX / 8;
  storage = Storage::allocate(device, (plain ? numel : spec.geometry.extent()) * element_size(spec.dtype));
}

class TensorBase {
 public:
  TensorBase() = default;
  explicit TensorBase(Ref<TensorImpl> impl) : impl_(impl.leak()) {}
  TensorBase(const TensorBase& other) : impl_(other.impl_) {
    if (defined()) impl_->retain();
  }
  TensorBase(TensorBase&& other) noexcept : impl_(std::exchange(other.impl_, TensorImpl::undefined())) {}
  ~TensorBase() {
    if (defined()) impl_->release();
  }
  TensorBase& operator=(TensorBase other) noexcept {
    std::swap(impl_, other.impl_);
    return *this;
  }

  bool defined() const { return impl_ != TensorImpl::undefined(); }
  TensorImpl* impl() const { return impl_; }
  // A view reads the autograd bit from its base, which may acquire history after the view was taken.
  KeySet keys() const { return impl_->keys | (impl_->root->keys & Layer::Autograd); }

  const TensorSpec& spec() const { return impl_->spec; }
  const Geometry& geometry() const { return impl_->spec.geometry; }
  IntArrayRef sizes() const { return geometry().sizes; }
  IntArrayRef strides() const { return geometry().strides; }
  int64_t storage_offset() const { return geometry().offset; }
  int64_t dim() const { return geometry().dim(); }
  // A ragged dimension has -1 in `sizes`, and no `size`.
  int64_t size(int64_t d) const {
    const int64_t found = sizes()[existing_dim(d)];
    if (found < 0) fail_ragged(d);
    return found;
  }
  int64_t stride(int64_t d) const { return strides()[existing_dim(d)]; }
  int64_t numel() const { return impl_->numel; }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return format == MemoryFormat::Contiguous ? impl_->contiguous : !is_nested() && geometry().is_contiguous(format);
  }

  ScalarType dtype() const { return impl_->spec.dtype; }
  ScalarType scalar_type() const { return dtype(); }
  int64_t element_size() const { return shunt::element_size(dtype()); }
  int64_t nbytes() const { return numel() * element_size(); }
  bool is_floating_point() const { return is_floating(dtype()); }

  Device device() const { return impl_->device; }
  bool is_cpu() const { return device().is_cpu(); }
  bool is_nested() const { return impl_->keys.has(Layer::NestedTensor); }
  bool is_meta() const { return device().is_meta(); }

  Storage* storage() const { return impl_->storage.get(); }
  bool is_same(const TensorBase& other) const { return impl_ == other.impl_; }
  bool is_alias_of(const TensorBase& other) const { return storage() != nullptr && storage() == other.storage(); }
  bool is_view() const { return static_cast<bool>(impl_->base); }

  // The first element. Refuses a tensor without memory, and the typed form another dtype.
  void* data_ptr() const;
  template <Element T>
  T* data_ptr() const {
    if (dtype() != scalar_type_of<T>) fail_dtype(scalar_type_of<T>);
    return static_cast<T*>(data_ptr());
  }
  template <Element T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <Element T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }
  // The same without checks, for kernels.
  template <class T = std::byte>
  T* raw_data() const {
    return reinterpret_cast<T*>(storage()->data() + (storage_offset() * element_size()));
  }

 private:
  int64_t existing_dim(int64_t d) const {
    if (d < -dim() || d >= dim()) fail_no_dimension(d);
    return d < 0 ? d + dim() : d;
  }
  [[noreturn]] void fail_no_dimension(int64_t d) const;
  [[noreturn]] void fail_ragged(int64_t d) const;
  [[noreturn]] void fail_dtype(ScalarType asked) const;

  TensorImpl* impl_ = TensorImpl::undefined();
};

// "f32[2, 3]", with the device unless that is the CPU.
std::string summary(const TensorBase& tensor);

// Whether two tensors have a byte in common. A nested one counts as its whole storage.
bool overlap(const TensorBase& a, const TensorBase& b);

}  // namespace shunt
