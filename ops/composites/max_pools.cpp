// Max pools of each rank, and their gradients.
#include <algorithm>

#include <shunt/ops/autograd/formulas.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/windows.h>

namespace shunt {
namespace {

// Calls _max_pool or its shape rule, with one number for each dimension.
template <class Pool>
auto with_windows(Pool pool, int64_t rank, const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  return pool(self, per_dimension(kernel_size, rank, "kernel_size"),
              per_dimension(stride.empty() ? kernel_size : stride, rank, "stride"),
              per_dimension(padding, rank, "padding"), per_dimension(dilation, rank, "dilation"), ceil_mode);
}

// A row of places for each window. A short one repeats its last.
Tensor adaptive_windows(int64_t length, int64_t count, Device device) {
  checked_numel({length, count});
  const Tensor scaled = shunt::arange(count, device).unsqueeze(1) * length;
  const Tensor last = (scaled + (length - 1)).floor_divide(count);
  return shunt::minimum(scaled.floor_divide(count) + shunt::arange((length / count) + 2, device), last);
}

}  // namespace

Tensor composite::max_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                             IntArrayRef dilation, bool ceil_mode) {
  return std::get<0>(with_windows(_max_pool, 2, self, kernel_size, stride, padding, dilation, ceil_mode));
}

std::tuple<Tensor, Tensor> composite::max_pool2d_with_indices(const Tensor& self, IntArrayRef kernel_size,
                                                              IntArrayRef stride, IntArrayRef padding,
                                                              IntArrayRef dilation, bool ceil_mode) {
  return with_windows(_max_pool, 2, self, kernel_size, stride, padding, dilation, ceil_mode);
}

Tensor composite::max_pool3d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                             IntArrayRef dilation, bool ceil_mode) {
  return std::get<0>(with_windows(_max_pool, 3, self, kernel_size, stride, padding, dilation, ceil_mode));
}

std::tuple<Tensor, Tensor> composite::max_pool3d_with_indices(const Tensor& self, IntArrayRef kernel_size,
                                                              IntArrayRef stride, IntArrayRef padding,
                                                              IntArrayRef dilation, bool ceil_mode) {
  return with_windows(_max_pool, 3, self, kernel_size, stride, padding, dilation, ceil_mode);
}

Tensor composite::max_pool2d_with_indices_backward(const Tensor& grad_output, const Tensor& self,
                                                   IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                                                   IntArrayRef dilation, bool ceil_mode, const Tensor& indices) {
  const auto [values, places] =
      with_windows(max_pool_shape, 2, self, kernel_size, stride, padding, dilation, ceil_mode);
  check_gradient(grad_output, values.geometry.sizes, values.dtype);
  if (grad_output.sizes() != indices.sizes())
    fail("the gradient {} and the indices {} must have the same sizes", grad_output.sizes(), indices.sizes());
  return unpooled(grad_output, indices, self.sizes(), 2);
}

std::tuple<Tensor, Tensor> composite::adaptive_max_pool2d(const Tensor& self, IntArrayRef output_size) {
  const Dims sizes = per_dimension(output_size, 2, "output_size");
  if (self.dim() < 3 || self.dim() > 4 || std::min({self.size(-2), self.size(-1), sizes[0], sizes[1]}) < 1)
    fail("cannot pool {} to the sizes {}", summary(self), sizes);
  // Equal windows are a plain pool, whose kernel is the faster for small ones.
  const Dims window{self.size(-2) / sizes[0], self.size(-1) / sizes[1]};
  if (self.size(-2) % sizes[0] == 0 && self.size(-1) % sizes[1] == 0 && checked_numel(window) <= 16)
    return shunt::max_pool2d_with_indices(self, window);
  const Tensor rows = adaptive_windows(self.size(-2), sizes[0], self.device()).view({sizes[0], 1, -1, 1});
  const Tensor columns = adaptive_windows(self.size(-1), sizes[1], self.device()).view({1, sizes[1], 1, -1});
  const Tensor places = ((rows * self.size(-1)) + columns).flatten(2);
  const Tensor windows = self.flatten(-2).index_select(-1, places.flatten()).unflatten(-1, places.sizes());
  const auto [largest, chosen] = windows.max(-1);
  return {largest, places.expand_as(windows).gather(-1, chosen.unsqueeze(-1)).sum(-1)};
}

Tensor composite::max_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                             IntArrayRef dilation, bool ceil_mode) {
  const auto flat = [](int64_t across, IntArrayRef along, std::string_view name) {
    return Dims{across, per_dimension(along, 1, name)[0]};
  };
  const Tensor rows = shunt::max_pool2d(self.unsqueeze(-2), flat(1, kernel_size, "kernel_size"),
                                        flat(1, stride.empty() ? kernel_size : stride, "stride"),
                                        flat(0, padding, "padding"), flat(1, dilation, "dilation"), ceil_mode);
  return shunt::_unsafe_view(rows, rows.squeeze(-2).sizes());
}

}  // namespace shunt
