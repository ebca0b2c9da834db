// Factories, conversions and copies that are made of other operators.
#include <shunt/ops/core/random.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/creation.h>

namespace shunt {

using std::optional;

Tensor composite::empty_like(const Tensor& self, optional<ScalarType> dtype, optional<Layout> layout,
                             optional<Device> device, optional<bool> pin_memory, optional<MemoryFormat> memory_format) {
  const TensorSpec spec = like(self, dtype, memory_format);
  return shunt::empty_strided(spec.geometry.sizes, spec.geometry.strides, spec.dtype, layout,
                              device.value_or(self.device()), pin_memory);
}

Tensor composite::full_like(const Tensor& self, const Scalar& fill_value, optional<ScalarType> dtype,
                            optional<Layout> layout, optional<Device> device, optional<bool> pin_memory,
                            optional<MemoryFormat> memory_format) {
  return shunt::empty_like(self, dtype, layout, device, pin_memory, memory_format).fill_(fill_value);
}

Tensor composite::zeros(IntArrayRef size, optional<ScalarType> dtype, optional<Layout> layout, optional<Device> device,
                        optional<bool> pin_memory) {
  return shunt::full(size, 0.0, dtype, layout, device, pin_memory);
}

Tensor composite::ones(IntArrayRef size, optional<ScalarType> dtype, optional<Layout> layout, optional<Device> device,
                       optional<bool> pin_memory) {
  return shunt::full(size, 1.0, dtype, layout, device, pin_memory);
}

Tensor composite::zeros_like(const Tensor& self, optional<ScalarType> dtype, optional<Layout> layout,
                             optional<Device> device, optional<bool> pin_memory, optional<MemoryFormat> memory_format) {
  return composite::full_like(self, 0, dtype, layout, device, pin_memory, memory_format);
}

Tensor composite::ones_like(const Tensor& self, optional<ScalarType> dtype, optional<Layout> layout,
                            optional<Device> device, optional<bool> pin_memory, optional<MemoryFormat> memory_format) {
  return composite::full_like(self, 1, dtype, layout, device, pin_memory, memory_format);
}

Tensor composite::arange(const Scalar& end, optional<ScalarType> dtype, optional<Layout> layout,
                         optional<Device> device, optional<bool> pin_memory) {
  return shunt::arange(0, end, 1, dtype, layout, device, pin_memory);
}

Tensor composite::arange(const Scalar& start, const Scalar& end, optional<ScalarType> dtype, optional<Layout> layout,
                         optional<Device> device, optional<bool> pin_memory) {
  return shunt::arange(start, end, 1, dtype, layout, device, pin_memory);
}

Tensor composite::rand(IntArrayRef size, optional<ScalarType> dtype, optional<Layout> /*layout*/,
                       optional<Device> device, optional<bool> /*pin_memory*/) {
  const auto [seed, draw] = next_random_position();
  return _draw_uniform(size, seed, draw, dtype, device);
}

Tensor composite::randn(IntArrayRef size, optional<ScalarType> dtype, optional<Layout> /*layout*/,
                        optional<Device> device, optional<bool> /*pin_memory*/) {
  const auto [seed, draw] = next_random_position();
  return _draw_normal(size, seed, draw, dtype, device);
}

Tensor composite::randperm(int64_t n, optional<ScalarType> dtype, optional<Layout> /*layout*/, optional<Device> device,
                           optional<bool> /*pin_memory*/) {
  const ScalarType type = dtype.value_or(kLong);
  for (int64_t last = std::max<int64_t>(n - 2, 0); last < n; ++last) {
    std::array<std::byte, sizeof(double)> element{};
    Scalar(last).store(element.data(), type);
    if (Scalar::load(element.data(), type).to<int64_t>() != last)
      fail("{} cannot hold every number up to {}", type, n - 1);
  }
  const auto [seed, draw] = next_random_position();
  return _draw_permutation(n, seed, draw, device).to(type);
}

Tensor composite::to(const Tensor& self, Device device, ScalarType dtype, bool non_blocking, bool copy,
                     optional<MemoryFormat> memory_format) {
  const bool laid_out =
      memory_format.value_or(MemoryFormat::Preserve) == MemoryFormat::Preserve || self.is_contiguous(*memory_format);
  if (!copy && laid_out && self.dtype() == dtype && self.device() == device) return self;
  return _to_copy(self, dtype, std::nullopt, device, std::nullopt, non_blocking, memory_format);
}

Tensor composite::to(const Tensor& self, ScalarType dtype, bool non_blocking, bool copy,
                     optional<MemoryFormat> memory_format) {
  return composite::to(self, self.device(), dtype, non_blocking, copy, memory_format);
}

Tensor composite::contiguous(const Tensor& self, MemoryFormat memory_format) {
  if (self.is_contiguous(memory_format)) return self;
  if (memory_format == MemoryFormat::Preserve) fail("preserve_format names no layout to bring the tensor into");
  return self.clone(memory_format);
}

Tensor& composite::zero_(Tensor& self) { return self.fill_(0); }

}  // namespace shunt
