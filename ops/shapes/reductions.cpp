#include <shunt/ops/shapes/reductions.h>

namespace shunt {

Dims reduced_sizes(IntArrayRef sizes, DimSet dims, bool keepdim) {
  Dims kept;
  for (int64_t d = 0; d < std::ssize(sizes); ++d) {
    if (keepdim || !dims.has(d)) kept.push_back(dims.has(d) ? 1 : sizes[d]);
  }
  return kept;
}

int64_t reduced_count(IntArrayRef sizes, DimSet dims) {
  int64_t count = 1;
  for (int64_t d = 0; d < std::ssize(sizes); ++d) count *= dims.has(d) ? sizes[d] : 1;
  return count;
}

void check_floating(const Tensor& tensor, std::string_view argument) {
  if (!tensor.is_floating_point()) fail("'{}' must be floating, but is {}", argument, tensor.dtype());
}

TensorSpec sum_shape(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  return {Geometry::contiguous(reduced_sizes(self.sizes(), DimSet::reduced(dim, self.dim()), keepdim)),
          dtype.value_or(self.is_floating_point() ? self.dtype() : kLong)};
}

TensorSpec arg_extreme_shape(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  if (self.dtype() == kBool) fail("'self' cannot be bool; convert it with to()");
  return {extreme_shape(self, dim ? IntArrayRef(*dim) : IntArrayRef(), keepdim).geometry, kLong};
}

TensorSpec softmax_shape(const Tensor& self, int64_t dim, bool half_to_float) {
  check_floating(self, "self");
  wrap_dim(dim, self.dim());
  if (half_to_float && !is_half(self.dtype())) fail("half_to_float needs a half type, but got {}", self.dtype());
  return {Geometry::contiguous(self.sizes()), half_to_float ? kFloat : self.dtype()};
}

TensorSpec softmax_backward_shape(const Tensor& grad_output, const Tensor& output, int64_t dim,
                                  ScalarType input_dtype) {
  check_floating(output, "output");
  wrap_dim(dim, output.dim());
  if (grad_output.sizes() != output.sizes() || grad_output.dtype() != output.dtype() || !is_floating(input_dtype)) {
    fail("expected a gradient like {} for a floating input, but got {} for {}", summary(output), summary(grad_output),
         input_dtype);
  }
  // Only `half_to_float` makes the two differ.
  const bool was_half = output.dtype() == kFloat && is_half(input_dtype);
  return {Geometry::contiguous(output.sizes()), was_half ? input_dtype : output.dtype()};
}

TensorSpec extreme_shape(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  if (reduced_count(self.sizes(), dims) == 0) fail("there are no elements to choose from in {}", self.sizes());
  return {Geometry::contiguous(reduced_sizes(self.sizes(), dims, keepdim)), self.dtype()};
}

TensorSpec scan_shape(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  wrap_dim(dim, self.dim());
  return {Geometry::contiguous(self.sizes()), dtype.value_or(self.is_floating_point() ? self.dtype() : kLong)};
}

TensorSpec recurrence_shape(const Tensor& factors, const Tensor& terms, int64_t dim) {
  if (factors.sizes() != terms.sizes() || factors.dtype() != terms.dtype())
    fail("{} and {} must be alike", summary(factors), summary(terms));
  return scan_shape(terms, dim, terms.dtype());
}

std::array<TensorSpec, 2> topk_shape(const Tensor& self, int64_t k, int64_t dim) {
  if (k < (self.dim() == 0 ? 1 : 0) || k > length_along(self, dim))
    fail("cannot take {} elements along dimension {} of {}", k, dim, self.sizes());
  Dims sizes = self.sizes();
  if (self.dim() > 0) sizes[wrap_dim(dim, self.dim())] = k;
  return {TensorSpec{Geometry::contiguous(sizes), self.dtype()}, {Geometry::contiguous(sizes), kLong}};
}

}  // namespace shunt
