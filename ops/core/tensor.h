// The tensor that users hold: a shared handle, with operators as methods. Copying it copies no data.
#pragma once

#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/tensor/scalar.h>
#include <shunt/dispatcher/tensor/tensor_base.h>
#include <shunt/ops/core/tensor_options.h>

namespace shunt {

class Tensor;
using TensorList = ArrayRef<Tensor>;
using OptionalTensorList = ArrayRef<std::optional<Tensor>>;

// The last step of a factory.
inline Tensor with_options(Tensor made, TensorOptions options);

// As in ATen, `const` applies to the handle and not to the elements.
class Tensor : public TensorBase {
 public:
  Tensor() = default;
  explicit Tensor(TensorBase base) : TensorBase(std::move(base)) {}

#include <shunt/ops/tensor_methods.inc>

  TensorOptions options() const { return TensorOptions(dtype()).device(device()); }
  Tensor to(TensorOptions options) const;
  Tensor to(Device device, bool non_blocking = false) const { return to(device, dtype(), non_blocking); }
  Tensor to(const Tensor& other) const { return type_as(other); }
  Tensor cpu() const { return to(kCPU); }
  // Without this, `view({})` would name a dtype.
  Tensor view(std::initializer_list<int64_t> size) const { return view(IntArrayRef(size)); }
  // Without these, a dimension would be taken for `unbiased`.
  Tensor var(int dim) const { return var(int64_t{dim}); }
  Tensor var(int64_t dim) const { return var(IntArrayRef(dim), true); }
  Tensor std(int dim) const { return std(int64_t{dim}); }
  Tensor std(int64_t dim) const { return std(IntArrayRef(dim), true); }
  Tensor operator[](int64_t index) const { return select(0, index); }
  Tensor operator[](const Tensor& index) const { return select(0, index.item<int64_t>()); }

  // The only element.
  Scalar item() const;
  template <Element T>
  T item() const {
    const Scalar number = item();
    if (!number.fits(scalar_type_of<T>)) fail("item: {} cannot hold {}", scalar_type_of<T>, number);
    return number.to<T>();
  }

  bool requires_grad() const;
  Tensor& requires_grad_(bool needed = true) const;
  Tensor& set_requires_grad(bool needed) const { return requires_grad_(needed); }
  // True unless a recorded operator made it.
  bool is_leaf() const;
  // What `backward` has added up for this leaf; undefined before that, and for any other tensor.
  const Tensor& grad() const;
  Tensor& mutable_grad() const;
  // Adds the gradient to `grad()` of every leaf. `gradient` may be left out for a tensor of one element.
  void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = std::nullopt,
                bool create_graph = false) const;

  // Backward calls the hook with this tensor's gradient, as it is now defined; the hook may return another in its
  // place. Gives the number for `remove_hook`.
  template <class Hook>
  unsigned register_hook(Hook hook) const {
    return add_hook([hook = std::move(hook)](const Tensor& gradient) mutable {
      if constexpr (std::is_void_v<decltype(hook(gradient))>) {
        hook(gradient);
        return Tensor();
      } else {
        return hook(gradient);
      }
    });
  }
  void remove_hook(unsigned number) const;
  // The same memory without history.
  Tensor data() const { return detach(); }

  Tensor& operator+=(const Tensor& other) const { return add_(other); }
  Tensor& operator+=(const Scalar& other) const { return add_(other); }
  Tensor& operator-=(const Tensor& other) const { return sub_(other); }
  Tensor& operator-=(const Scalar& other) const { return sub_(other); }
  Tensor& operator*=(const Tensor& other) const { return mul_(other); }
  Tensor& operator*=(const Scalar& other) const { return mul_(other); }
  Tensor& operator/=(const Tensor& other) const { return div_(other); }
  Tensor& operator/=(const Scalar& other) const { return div_(other); }

  // Rebinds the handle. `x[0] = y` would rebind a temporary and change nothing, so it does not compile: use copy_.
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;
  ~Tensor() = default;

 private:
  unsigned add_hook(std::function<Tensor(const Tensor&)> hook) const;
  Tensor& written() const { return const_cast<Tensor&>(*this); }
};
static_assert(sizeof(Tensor) == sizeof(TensorBase), "boxed values and lists rely on the two being alike");

inline const Tensor& as_tensor(const TensorBase& base) { return static_cast<const Tensor&>(base); }

// An optional tensor counts as given only if it is also defined.
inline bool given(const std::optional<Tensor>& tensor) { return tensor && tensor->defined(); }

inline Tensor with_options(Tensor made, TensorOptions options) {
  if (options.requires_grad()) made.requires_grad_();
  return made;
}

// A 1-d tensor with a copy of the elements.
Tensor tensor_from_bytes(const void* elements, int64_t count, ScalarType type, TensorOptions options);
template <Element T>
Tensor tensor(ArrayRef<T> elements, TensorOptions options = {}) {
  return tensor_from_bytes(elements.data(), std::ssize(elements), scalar_type_of<T>, options);
}
template <Element T>
Tensor tensor(const std::vector<T>& elements, TensorOptions options = {}) {
  return tensor(ArrayRef<T>(elements), options);
}
// As in libtorch, `{1, 2}` gives int64 and `{1.0, 2.0}` float32, unless the options name a dtype.
template <Element T>
Tensor tensor(std::initializer_list<T> elements, TensorOptions options = {}) {
  constexpr ScalarType usual = std::array<ScalarType, 3>{kBool, kLong, kFloat}[category(scalar_type_of<T>)];
  return tensor(ArrayRef<T>(elements), options.dtype(options.dtype_opt().value_or(usual)));
}

template <Element T>
Tensor tensor(T number, TensorOptions options = {}) {
  return with_options(tensor({number}, options.requires_grad(false)).view({}).detach(), options);
}
// A row in each inner list.
template <Element T>
Tensor tensor(std::initializer_list<std::initializer_list<T>> rows, TensorOptions options = {}) {
  Tensor matrix;
  for (int64_t index = 0; const auto& row : rows) {
    const Tensor elements = tensor(row, options.requires_grad(false));
    if (index == 0) matrix = elements.new_zeros({std::ssize(rows), elements.numel()});
    if (elements.numel() != matrix.size(1))
      fail("tensor: row {} has {} elements, and the first {}", index, elements.numel(), matrix.size(1));
    matrix[index++].copy_(elements);
  }
  return with_options(matrix, options);
}

// The elements in nested brackets, with long dimensions shortened.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, IntArrayRef sizes);
std::ostream& operator<<(std::ostream& stream, ScalarType type);
std::ostream& operator<<(std::ostream& stream, Device device);
std::ostream& operator<<(std::ostream& stream, const Scalar& number);

inline Tensor var(const Tensor& x, int dim) { return x.var(dim); }
inline Tensor var(const Tensor& x, int64_t dim) { return x.var(dim); }
inline Tensor std(const Tensor& x, int dim) { return x.std(dim); }
inline Tensor std(const Tensor& x, int64_t dim) { return x.std(dim); }

inline Tensor operator~(const Tensor& x) { return x.bitwise_not(); }
inline Tensor operator-(const Tensor& x) { return x.neg(); }
Tensor operator-(const Scalar& a, const Tensor& b);
inline Tensor operator+(const Scalar& a, const Tensor& b) { return b.add(a); }
inline Tensor operator*(const Scalar& a, const Tensor& b) { return b.mul(a); }
inline Tensor operator/(const Scalar& a, const Tensor& b) { return b.reciprocal().mul(a); }
inline Tensor operator<(const Scalar& a, const Tensor& b) { return b.gt(a); }
inline Tensor operator<=(const Scalar& a, const Tensor& b) { return b.ge(a); }
inline Tensor operator>(const Scalar& a, const Tensor& b) { return b.lt(a); }
inline Tensor operator>=(const Scalar& a, const Tensor& b) { return b.le(a); }
inline Tensor operator==(const Scalar& a, const Tensor& b) { return b.eq(a); }
inline Tensor operator!=(const Scalar& a, const Tensor& b) { return b.ne(a); }

template <class T>
concept TensorOrScalar = std::same_as<T, Tensor> || std::convertible_to<T, Scalar>;

Tensor operator+(const Tensor& a, const TensorOrScalar auto& b) { return a.add(b); }
Tensor operator-(const Tensor& a, const TensorOrScalar auto& b) { return a.sub(b); }
Tensor operator*(const Tensor& a, const TensorOrScalar auto& b) { return a.mul(b); }
Tensor operator/(const Tensor& a, const TensorOrScalar auto& b) { return a.div(b); }
Tensor operator%(const Tensor& a, const TensorOrScalar auto& b) { return a.remainder(b); }
Tensor operator&(const Tensor& a, const TensorOrScalar auto& b) { return a.bitwise_and(b); }
Tensor operator|(const Tensor& a, const TensorOrScalar auto& b) { return a.bitwise_or(b); }
Tensor operator^(const Tensor& a, const TensorOrScalar auto& b) { return a.bitwise_xor(b); }
Tensor operator<(const Tensor& a, const TensorOrScalar auto& b) { return a.lt(b); }
Tensor operator<=(const Tensor& a, const TensorOrScalar auto& b) { return a.le(b); }
Tensor operator>(const Tensor& a, const TensorOrScalar auto& b) { return a.gt(b); }
Tensor operator>=(const Tensor& a, const TensorOrScalar auto& b) { return a.ge(b); }
// Not templates, or C++20 would prefer them, reversed, to the forms above.
inline Tensor operator==(const Tensor& a, const Tensor& b) { return a.eq(b); }
inline Tensor operator==(const Tensor& a, const Scalar& b) { return a.eq(b); }
inline Tensor operator!=(const Tensor& a, const Tensor& b) { return a.ne(b); }
inline Tensor operator!=(const Tensor& a, const Scalar& b) { return a.ne(b); }

}  // namespace shunt
