// Factories, conversions and copies that are made of other operators.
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

Tensor composite::to(const Tensor& self, optional<ScalarType> dtype, optional<Layout> /*layout*/,
                     optional<Device> device, optional<bool> /*pin_memory*/, bool non_blocking, bool copy,
                     optional<MemoryFormat> memory_format) {
  return composite::to(self, device.value_or(self.device()), dtype.value_or(self.dtype()), non_blocking, copy,
                       memory_format);
}

Tensor composite::contiguous(const Tensor& self, MemoryFormat memory_format) {
  if (self.is_contiguous(memory_format)) return self;
  if (memory_format == MemoryFormat::Preserve) fail("preserve_format names no layout to bring the tensor into");
  return self.clone(memory_format);
}

Tensor& composite::zero_(Tensor& self) { return self.fill_(0); }

Tensor composite::scalar_tensor(const Scalar& s, optional<ScalarType> dtype, optional<Layout> layout,
                                optional<Device> device, optional<bool> pin_memory) {
  return shunt::full({}, s, dtype.value_or(kFloat), layout, device, pin_memory);
}

Tensor composite::new_full(const Tensor& self, IntArrayRef size, const Scalar& fill_value, optional<ScalarType> dtype,
                           optional<Layout> layout, optional<Device> device, optional<bool> pin_memory) {
  return shunt::full(size, fill_value, dtype.value_or(self.dtype()), layout, device.value_or(self.device()),
                     pin_memory);
}

Tensor composite::new_zeros(const Tensor& self, IntArrayRef size, optional<ScalarType> dtype, optional<Layout> layout,
                            optional<Device> device, optional<bool> pin_memory) {
  return composite::new_full(self, size, 0, dtype, layout, device, pin_memory);
}

Tensor composite::new_ones(const Tensor& self, IntArrayRef size, optional<ScalarType> dtype, optional<Layout> layout,
                           optional<Device> device, optional<bool> pin_memory) {
  return composite::new_full(self, size, 1, dtype, layout, device, pin_memory);
}

Tensor composite::eye(int64_t n, int64_t m, optional<ScalarType> dtype, optional<Layout> layout,
                      optional<Device> device, optional<bool> pin_memory) {
  Tensor matrix = shunt::zeros({n, m}, dtype, layout, device, pin_memory);
  matrix.diagonal().fill_(1);
  return matrix;
}

Tensor composite::eye(int64_t n, optional<ScalarType> dtype, optional<Layout> layout, optional<Device> device,
                      optional<bool> pin_memory) {
  return composite::eye(n, n, dtype, layout, device, pin_memory);
}

Tensor composite::linspace(const Scalar& start, const Scalar& end, int64_t steps, optional<ScalarType> dtype,
                           optional<Layout> layout, optional<Device> device, optional<bool> pin_memory) {
  if (steps < 0) fail("'steps' cannot be negative, but got {}", steps);
  const ScalarType type = dtype.value_or(kFloat);
  const auto bound = [&](const Scalar& number) {
    return is_floating(type) ? number.to<double>() : static_cast<double>(number.to<int64_t>());
  };
  const double step = steps > 1 ? (bound(end) - bound(start)) / static_cast<double>(steps - 1) : 0;
  // Each half counts from its own end, so both ends are exact.
  const Tensor index = shunt::arange(steps, kDouble, layout, device, pin_memory);
  return shunt::where(index < std::max<int64_t>(steps / 2, 1), (index * step) + bound(start),
                      ((index - (steps - 1)) * step) + bound(end))
      .to(type);
}

Tensor composite::type_as(const Tensor& self, const Tensor& other) { return self.to(other.device(), other.dtype()); }

}  // namespace shunt
