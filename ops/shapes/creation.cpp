#include <algorithm>
#include <cmath>

#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/dim_set.h>
#include <shunt/ops/shapes/pointwise.h>

namespace shunt {

TensorSpec fresh(IntArrayRef size, std::optional<ScalarType> dtype, std::optional<MemoryFormat> format) {
  return {Geometry::formatted(size, format.value_or(MemoryFormat::Contiguous)), dtype.value_or(kFloat)};
}

TensorSpec fresh_floating(IntArrayRef size, std::optional<ScalarType> dtype) {
  if (dtype && !is_floating(*dtype)) fail("the dtype must be floating, but is {}", *dtype);
  return fresh(size, dtype);
}

TensorSpec fresh_strided(IntArrayRef size, IntArrayRef stride, std::optional<ScalarType> dtype) {
  if (size.size() != stride.size()) fail("the sizes {} and the strides {} differ in length", size, stride);
  if (std::ranges::any_of(stride, [](int64_t step) { return step < 0; }))
    fail("strides cannot be negative, but got {}", stride);
  checked_numel(size);
  return {{size, stride}, dtype.value_or(kFloat)};
}

TensorSpec full_shape(IntArrayRef size, const Scalar& value, std::optional<ScalarType> dtype) {
  const ScalarType type = dtype.value_or(value.is_floating() ? kFloat : value.type());
  check_fits(value, type, "fill_value");
  return fresh(size, type);
}

TensorSpec arange_shape(const Scalar& start, const Scalar& end, const Scalar& step, std::optional<ScalarType> dtype) {
  const bool integers = !start.is_floating() && !end.is_floating() && !step.is_floating();
  const ScalarType type = dtype.value_or(integers ? kLong : kFloat);
  if (type == kBool) fail("the dtype cannot be bool");
  // Exact for every int64.
  const auto exact = [](const Scalar& number) {
    return number.is_floating() ? number.to<double>() : static_cast<long double>(number.to<int64_t>());
  };
  const long double steps = integers ? (exact(end) - exact(start)) / exact(step)
                                     : (end.to<double>() - start.to<double>()) / step.to<double>();
  if (step.equals(0) || !(steps >= 0 && steps < 0x1p62L))
    fail("steps of {} do not lead from {} to {}", step, start, end);
  return fresh(static_cast<int64_t>(std::ceil(steps)), type);
}

TensorSpec like(const Tensor& self, std::optional<ScalarType> dtype, std::optional<MemoryFormat> format) {
  const bool preserve = format.value_or(MemoryFormat::Preserve) == MemoryFormat::Preserve;
  return {preserve ? pointwise_geometry({self}) : Geometry::formatted(self.sizes(), *format),
          dtype.value_or(self.dtype())};
}

TensorSpec fill_shape(const Tensor& self, const Scalar& value) {
  if (value.is_floating() || !is_floating(self.dtype())) check_fits(value, self.dtype(), "value");
  return like(self);
}

TensorSpec fill_shape(const Tensor& self, const Tensor& value) {
  if (value.dim() != 0) fail("'value' must have no dimensions, but has sizes {}", value.sizes());
  return like(self);
}

TensorSpec copy_shape(const Tensor& self, const Tensor& src) {
  check_broadcasts_to(src.sizes(), self.sizes(), "src");
  return like(self);
}

TensorSpec flip_shape(const Tensor& self, IntArrayRef dims) {
  static_cast<void>(DimSet(dims, self.dim()));
  return fresh(self.sizes(), self.dtype());
}

TensorSpec triangle_shape(const Tensor& self) {
  if (self.dim() < 2) fail("expected a matrix or a batch of them, but got {}", self.sizes());
  return fresh(self.sizes(), self.dtype());
}

TensorSpec reversed(const Tensor& self, IntArrayRef dims) {
  TensorSpec spec = self.spec();
  for (const int64_t named : self.dim() > 0 ? dims : IntArrayRef()) {
    const int64_t dim = wrap_dim(named, self.dim());
    spec.geometry.offset += (self.size(dim) - 1) * self.stride(dim);
    spec.geometry.strides[dim] *= -1;
  }
  return spec;
}

TensorSpec cat_shape(TensorList tensors, int64_t dim) {
  if (tensors.empty()) fail("expected at least one tensor");
  TensorSpec spec{{}, tensors[0].dtype()};
  Dims& sizes = spec.geometry.sizes;
  for (const Tensor& tensor : tensors) {
    if (tensor.dim() == 0) fail("tensor {} has no dimensions to join along; use stack", &tensor - tensors.data());
    spec.dtype = promote_types(spec.dtype, tensor.dtype());
    if (is_skipped_by_cat(tensor)) continue;
    if (sizes.empty()) {
      sizes = tensor.sizes();
      dim = wrap_dim(dim, tensor.dim());
      continue;
    }
    bool fits = tensor.sizes().size() == sizes.size();
    for (int64_t d = 0; fits && d < tensor.dim(); ++d) fits = d == dim || tensor.sizes()[d] == sizes[d];
    if (!fits || __builtin_add_overflow(sizes[dim], tensor.sizes()[dim], &sizes[dim])) {
      fail("cannot join tensor {}, of sizes {}, to {} along dimension {}: the other sizes must be equal",
           &tensor - tensors.data(), tensor.sizes(), sizes, dim);
    }
  }
  if (sizes.empty()) sizes = {0};
  spec.geometry.make_contiguous();
  return spec;
}

TensorSpec integers_shape(IntArrayRef size, int64_t low, int64_t high) {
  if (low >= high) fail("there is no whole number from {} up to but without {}", low, high);
  return fresh(size, kLong);
}

}  // namespace shunt
