// Random operators. Each takes its place in the stream at the call, and leaves the numbers to a pure draw.
#include <array>
#include <cmath>
#include <limits>

#include <shunt/ops/core/random.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {

using std::optional;

namespace {

// The number as an element of that dtype holds it.
Scalar stored_as(const Scalar& number, ScalarType type) {
  alignas(double) std::array<std::byte, sizeof(double)> element{};
  number.store(element.data(), type);
  return Scalar::load(element.data(), type);
}

void check_holds_range(ScalarType type, int64_t least, int64_t most) {
  for (const int64_t number : {least, std::min(least + 1, most), std::max(most - 1, least), most}) {
    if (stored_as(number, type).to<int64_t>() != number)
      fail("{} cannot hold every whole number from {} to {}", type, least, most);
  }
}

void check_probability(double p) {
  if (!(p >= 0 && p <= 1)) fail("'p' is from 0 to 1, but got {}", p);
}

// Half types would make the numbers coarse before they are scaled or compared.
TensorOptions precise_like(const Tensor& tensor) {
  return tensor.options().dtype(tensor.dtype() == kDouble ? kDouble : kFloat);
}

}  // namespace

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
  if (n > 0) check_holds_range(type, 0, n - 1);
  const auto [seed, draw] = next_random_position();
  return _draw_permutation(n, seed, draw, device).to(type);
}

Tensor composite::randint(int64_t low, int64_t high, IntArrayRef size, optional<ScalarType> dtype,
                          optional<Layout> /*layout*/, optional<Device> device, optional<bool> /*pin_memory*/) {
  const auto [seed, draw] = next_random_position();
  const Tensor numbers = _draw_integers(size, low, high, seed, draw, device);
  check_holds_range(dtype.value_or(kLong), low, high - 1);
  return numbers.to(dtype.value_or(kLong));
}

Tensor composite::randint(int64_t high, IntArrayRef size, optional<ScalarType> dtype, optional<Layout> layout,
                          optional<Device> device, optional<bool> pin_memory) {
  return composite::randint(0, high, size, dtype, layout, device, pin_memory);
}

Tensor& composite::uniform_(Tensor& self, double from, double to) {
  check_floating(self, "self");
  if (!(from <= to && std::isfinite(to - from)))
    fail("'from' must be finite and at most 'to', but got {} and {}", from, to);
  const Tensor numbers = (shunt::rand(self.sizes(), precise_like(self)) * (to - from) + from).to(self.dtype());
  // Rounding may have reached the upper bound.
  return self.copy_(numbers.masked_fill(numbers >= to, from));
}

Tensor& composite::normal_(Tensor& self, double mean, double std) {
  check_floating(self, "self");
  if (!(std >= 0)) fail("'std' cannot be negative, but got {}", std);
  return self.copy_(shunt::randn(self.sizes(), precise_like(self)).mul_(std).add_(mean));
}

Tensor& composite::bernoulli_(Tensor& self, double p) {
  check_probability(p);
  return self.copy_(shunt::rand(self.sizes(), precise_like(self)) < p);
}

Tensor& composite::bernoulli_(Tensor& self, const Tensor& p) {
  check_broadcasts_to(p.sizes(), self.sizes(), "p");
  const Tensor drawn = shunt::rand(self.sizes(), precise_like(p).device(self.device())) < p;
  return self.copy_(_checked(drawn, (p >= 0).logical_and(p <= 1), "every element of 'p' must be from 0 to 1"));
}

Tensor composite::multinomial(const Tensor& self, int64_t num_samples, bool replacement) {
  check_floating(self, "self");
  if (self.dim() != 1 && self.dim() != 2) fail("expected a vector or a matrix of weights, but got {}", self.sizes());
  const int64_t classes = self.size(-1);
  if (num_samples < 1 || classes == 0 || (!replacement && num_samples > classes))
    fail("cannot draw {} samples from {} classes", num_samples, classes);
  const Tensor given = self.detach().to(kDouble);
  const Tensor valid = (given >= 0)
                           .logical_and(given.isfinite())
                           .all(-1)
                           .logical_and((given > 0).sum(-1) >= (replacement ? 1 : num_samples));
  const Tensor weights =
      _checked(given, valid, "the weights must be finite and not negative, and enough of them above 0");
  // Exponential clocks that run at these rates ring in an order that is a draw without replacement.
  if (!replacement)
    return std::get<1>((weights / -shunt::rand(self.sizes(), weights.options()).log())
                           .masked_fill(weights == 0, -1)
                           .topk(num_samples));

  Dims sizes = self.sizes();
  sizes.back() = num_samples;
  const Tensor totals = weights.cumsum(-1);
  const Tensor points = shunt::rand(sizes, weights.options()) * totals.narrow(-1, classes - 1, 1);
  // A binary search, for all points at once, of how many totals each has passed.
  Tensor passed = shunt::zeros(sizes, weights.options().dtype(kLong));
  for (auto step = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(classes))); step > 0; step /= 2) {
    const Tensor further = (passed + step).clamp_max(classes);
    passed = shunt::where(totals.gather(-1, further - 1) <= points, further, passed);
  }
  return passed.clamp_max(classes - 1);
}

std::tuple<Tensor, Tensor> composite::native_dropout(const Tensor& input, double p, optional<bool> train) {
  check_probability(p);
  if (!train.value_or(true)) return {input.clone(), shunt::ones_like(input, kBool)};
  check_floating(input, "input");
  const Tensor kept = shunt::rand(input.sizes(), precise_like(input)) >= p;
  return {input * (kept.to(input.dtype()) * (p == 1 ? 0 : 1 / (1 - p))), kept};
}

Tensor composite::dropout(const Tensor& input, double p, bool train) {
  check_probability(p);
  return train && p > 0 ? std::get<0>(composite::native_dropout(input, p, true)) : input;
}

Tensor composite::feature_dropout(const Tensor& input, double p, bool train) {
  if (!train || p == 0) return shunt::dropout(input, p, false);
  if (input.dim() < 2) fail("expected a batch and channels, but got {}", summary(input));
  Dims sizes = Dims::filled(input.dim(), 1);
  sizes[0] = input.size(0);
  sizes[1] = input.size(1);
  return input * shunt::dropout(input.new_ones(sizes), p, true);
}

Tensor composite::rand_like(const Tensor& self, std::optional<ScalarType> dtype, std::optional<Layout> layout,
                            std::optional<Device> device, std::optional<bool> pin_memory,
                            std::optional<MemoryFormat> memory_format) {
  const Tensor result = shunt::empty_like(self, dtype, layout, device, pin_memory, memory_format);
  return result.copy_(shunt::rand(result.sizes(), result.options()));
}

Tensor composite::randn_like(const Tensor& self, std::optional<ScalarType> dtype, std::optional<Layout> layout,
                             std::optional<Device> device, std::optional<bool> pin_memory,
                             std::optional<MemoryFormat> memory_format) {
  const Tensor result = shunt::empty_like(self, dtype, layout, device, pin_memory, memory_format);
  return result.copy_(shunt::randn(result.sizes(), result.options()));
}

}  // namespace shunt
