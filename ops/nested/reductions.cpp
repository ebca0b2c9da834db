// Sums, extremes and softmax over ragged dimensions, for backends without kernels of their own for them: through a
// padded tensor where that is cheap, and else component by component.
#include <algorithm>
#include <limits>

#include <shunt/ops/nested/dense.h>
#include <shunt/ops/nested/rules.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

using nested::components_of;
using nested::kRagged;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class... Parameters>
Tensor along(const char* name, const Parameters&... parameters) {
  Value result;
  nested::lower_along(Operator::find(name), std::array{Value::borrow(parameters)...}, {&result, 1});
  return result.take<Tensor>();
}

// Undefined unless the reduction leaves the batch and no ragged dimension.
Tensor padded_for(const Tensor& self, OptionalIntArrayRef dims, double padding) {
  const DimSet reduced = DimSet::reduced(dims, self.dim());
  if (reduced.has(0) || components_of(self).leading() == 0 ||
      std::ranges::count(reduced_sizes(self.sizes(), reduced, true), kRagged) > 0 || !nested::is_cheap_to_pad(self))
    return {};
  return nested::padded(self, padding, nested::padded_sizes(self));
}

// An empty component has no extreme, which padding would hide.
Tensor padded_for_extreme(const Tensor& self, IntArrayRef dims, double padding) {
  const nested::Components& components = components_of(self);
  for (int64_t i = 0; i < components.count(); ++i) {
    if (components[i].numel() == 0) return {};
  }
  return self.is_floating_point() ? padded_for(self, dims, padding) : Tensor();
}

Tensor softmax_of(const char* name, const Tensor& self, int64_t dim, bool half_to_float) {
  const int64_t wrapped = wrap_dim(dim, self.dim());
  if (wrapped == 0 || wrapped > components_of(self).leading() || !self.is_floating_point() ||
      !nested::is_cheap_to_pad(self))
    return along(name, self, dim, half_to_float);
  const Tensor padded = nested::padded(self, -kInfinity, nested::padded_sizes(self));
  return nested::unpadded(Operator::find(name)({padded, dim, half_to_float})[0].to<Tensor>(), components_of(self));
}

// How many elements go into each result: a number, or a dense tensor that broadcasts against the sums.
Tensor counts_for(const Tensor& self, DimSet reduced, const Tensor& sums) {
  const nested::Components& components = components_of(self);
  std::vector<double> counts(components.count(), 1);
  for (int64_t d = 0; d < components.dim(); ++d) {
    for (int64_t i = 0; reduced.has(d + 1) && i < components.count(); ++i)
      counts[i] *= static_cast<double>(components.size(i, d));
  }
  if (reduced.has(0)) return tensor(counts).sum().to(sums.options());
  Dims sizes = Dims::filled(sums.dim(), 1);
  sizes[0] = components.count();
  return tensor(counts, sums.options()).view(sizes);
}

}  // namespace

Tensor composite::sum_nested(const Tensor& self, OptionalIntArrayRef dim, bool keepdim,
                             std::optional<ScalarType> dtype) {
  const Tensor padded = padded_for(self, dim, 0);
  return padded.defined() ? padded.sum(dim, keepdim, dtype) : along("sum.dim_IntList", self, dim, keepdim, dtype);
}

Tensor composite::amax_nested(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const Tensor padded = padded_for_extreme(self, dim, -kInfinity);
  return padded.defined() ? padded.amax(dim, keepdim) : along("amax", self, dim, keepdim);
}

Tensor composite::amin_nested(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const Tensor padded = padded_for_extreme(self, dim, kInfinity);
  return padded.defined() ? padded.amin(dim, keepdim) : along("amin", self, dim, keepdim);
}

Tensor composite::mean_nested(const Tensor& self, OptionalIntArrayRef dim, bool keepdim,
                              std::optional<ScalarType> dtype) {
  const DimSet reduced = DimSet::reduced(dim, self.dim());
  bool reduces_ragged = false;
  for (int64_t d = 1; d < self.dim(); ++d) reduces_ragged |= reduced.has(d) && self.sizes()[d] == kRagged;
  if (!reduces_ragged) return composite::mean(self, dim, keepdim, dtype);
  const ScalarType type = dtype.value_or(self.dtype());
  if (!is_floating(type)) fail("the mean of {} needs a floating dtype; pass one", type);
  const Tensor sums = self.sum(dim, keepdim, is_half(type) ? kFloat : type);
  return (sums / counts_for(self, reduced, sums)).to(type);
}

Tensor composite::mean_nested(const Tensor& self, std::optional<ScalarType> dtype) {
  return nested::in_order(self).mean(dtype);
}

// For the gradient of a dense argument that was broadcast.
Tensor composite::sum_to_size_nested(const Tensor& self, IntArrayRef size) {
  const int64_t added = self.dim() - std::ssize(size);
  if (added < 0) fail("{} do not broadcast to {}", size, self.sizes());
  Dims dims;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (d < added || (size[d - added] == 1 && self.sizes()[d] != 1)) dims.push_back(d);
  }
  const bool over_batch = !dims.empty() && dims[0] == 0;
  if (over_batch) dims.erase(0);
  Tensor sums = dims.empty() ? self : self.sum(dims, true);
  if (sums.is_nested()) sums = stack(sums.unbind());
  return sums.sum_to_size(size);
}

Tensor composite::softmax_nested(const Tensor& self, int64_t dim, bool half_to_float) {
  return softmax_of("_softmax", self, dim, half_to_float);
}

Tensor composite::log_softmax_nested(const Tensor& self, int64_t dim, bool half_to_float) {
  return softmax_of("_log_softmax", self, dim, half_to_float);
}

Tensor composite::softmax_backward_nested(const Tensor& grad_output, const Tensor& output, int64_t dim,
                                          ScalarType input_dtype) {
  return (output * (grad_output - (grad_output * output).sum(dim, true))).to(input_dtype);
}

Tensor composite::log_softmax_backward_nested(const Tensor& grad_output, const Tensor& output, int64_t dim,
                                              ScalarType input_dtype) {
  return (grad_output - (output.exp() * grad_output.sum(dim, true))).to(input_dtype);
}

}  // namespace shunt
