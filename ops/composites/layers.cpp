#include <shunt/ops/composites/widened.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/windows.h>

namespace shunt::composite {
namespace {

// The sizes before the last three, and then these.
Dims after_batch(const Tensor& pictures, std::initializer_list<int64_t> sizes) {
  Dims all(pictures.sizes().first(pictures.dim() - 3));
  for (const int64_t size : sizes) all.push_back(size);
  return all;
}

void check_pictures(const Tensor& pictures, int64_t factor) {
  if (pictures.dim() < 3) fail("expected channels, rows and columns, but got {}", summary(pictures));
  if (factor < 1 || factor > INT32_MAX) fail("the factor must be positive and below 2^31, but is {}", factor);
}

// A row of places for each window. A short one repeats its last.
Tensor adaptive_windows(int64_t length, int64_t count, Device device) {
  checked_numel({length, count});
  const Tensor scaled = shunt::arange(count, device).unsqueeze(1) * length;
  const Tensor last = (scaled + (length - 1)).floor_divide(count);
  return shunt::minimum(scaled.floor_divide(count) + shunt::arange((length / count) + 2, device), last);
}

Tensor rearranged(const Tensor& parts, IntArrayRef from, IntArrayRef to, IntArrayRef sizes) {
  return parts.movedim(from, to).clone(MemoryFormat::Contiguous).view(sizes);
}

}  // namespace

Tensor selu(const Tensor& self) { return shunt::elu(self, 1.6732632423543772, 1.0507009873554805); }

Tensor celu(const Tensor& self, const Scalar& alpha) {
  if (alpha.equals(0)) fail("alpha cannot be 0");
  return shunt::elu(self, alpha, 1, 1 / alpha.to<double>());
}

Tensor relu6(const Tensor& self) { return shunt::hardtanh(self, 0, 6); }

Tensor mish(const Tensor& self) { return self * shunt::softplus(self).tanh(); }

Tensor log_sigmoid(const Tensor& self) { return -shunt::softplus(-self, 1, 40); }

Tensor prelu(const Tensor& self, const Tensor& weight) {
  const int64_t channels = self.dim() > 1 ? self.size(1) : 1;
  if (weight.dim() > 1 || (weight.numel() != 1 && weight.numel() != channels))
    fail("expected one weight, or one for each of {} channels, but got {}", channels, summary(weight));
  Dims sizes = Dims::filled(self.dim(), 1);
  if (self.dim() > 1) sizes[1] = weight.numel();
  return shunt::where(self > 0, self, self * weight.reshape(sizes));
}

Tensor glu(const Tensor& self, int64_t dim) {
  const int64_t size = self.size(dim);
  if (size % 2 != 0) fail("dimension {} must have an even size, but has {}", dim, size);
  return self.narrow(dim, 0, size / 2) * self.narrow(dim, size / 2, size / 2).sigmoid();
}

Tensor feature_dropout(const Tensor& input, double p, bool train) {
  if (!train || p == 0) return shunt::dropout(input, p, false);
  if (input.dim() < 2) fail("expected a batch and channels, but got {}", summary(input));
  Dims sizes = Dims::filled(input.dim(), 1);
  sizes[0] = input.size(0);
  sizes[1] = input.size(1);
  return input * shunt::dropout(input.new_ones(sizes), p, true);
}

Tensor instance_norm(const Tensor& input, const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                     const std::optional<Tensor>& running_mean, const std::optional<Tensor>& running_var,
                     bool use_input_stats, double momentum, double eps, bool /*cudnn_enabled*/) {
  if (!use_input_stats)
    return shunt::batch_norm(input, weight, bias, running_mean, running_var, false, momentum, eps, false);
  if (given(running_mean) || given(running_var)) unsupported("it cannot update running statistics");
  return shunt::group_norm(input, input.size(1), weight, bias, eps);
}

Tensor weight_norm(const Tensor& v, const Tensor& g, int64_t dim) {
  Dims sizes;
  if (dim != -1) {
    const int64_t slices = v.size(dim);
    sizes = Dims::filled(v.dim(), 1);
    sizes[dim < 0 ? dim + v.dim() : dim] = slices;
  }
  const Tensor scaled = v * (g / widened(v).square().sum_to_size(sizes).sqrt());
  return is_half(v.dtype()) ? scaled.to(v.dtype()) : scaled;
}

Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  const int64_t k = upscale_factor;
  check_pictures(self, k);
  if (self.size(-3) % (k * k) != 0) fail("{} channels are no multiple of {} squared", self.size(-3), k);
  const int64_t channels = self.size(-3) / (k * k);
  return rearranged(self.unflatten(-3, {channels, k, k}), {-4, -3}, {-3, -1},
                    after_batch(self, {channels, self.size(-2) * k, self.size(-1) * k}));
}

Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  const int64_t k = downscale_factor;
  check_pictures(self, k);
  if (self.size(-2) % k != 0 || self.size(-1) % k != 0)
    fail("the rows and columns of {} are no multiples of {}", summary(self), k);
  const int64_t rows = self.size(-2) / k;
  const int64_t columns = self.size(-1) / k;
  return rearranged(self.unflatten(-2, {rows, k}).unflatten(-1, {columns, k}), {-3, -1}, {-4, -3},
                    after_batch(self, {self.size(-3) * k * k, rows, columns}));
}

std::tuple<Tensor, Tensor> adaptive_max_pool2d(const Tensor& self, IntArrayRef output_size) {
  const Dims sizes = per_dimension(output_size, 2, "output_size");
  if (self.dim() < 3 || self.dim() > 4 || std::min({self.size(-2), self.size(-1), sizes[0], sizes[1]}) < 1)
    fail("cannot pool {} to the sizes {}", summary(self), sizes);
  const Tensor rows = adaptive_windows(self.size(-2), sizes[0], self.device()).view({sizes[0], 1, -1, 1});
  const Tensor columns = adaptive_windows(self.size(-1), sizes[1], self.device()).view({1, sizes[1], 1, -1});
  const Tensor places = ((rows * self.size(-1)) + columns).flatten(2);
  const Tensor windows = self.flatten(-2).index_select(-1, places.flatten()).unflatten(-1, places.sizes());
  const auto [largest, chosen] = windows.max(-1);
  return {largest, places.expand_as(windows).gather(-1, chosen.unsqueeze(-1)).sum(-1)};
}

Tensor diff(const Tensor& self, int64_t n, int64_t dim, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  if (n < 0) fail("n cannot be negative, but is {}", n);
  std::vector<Tensor> parts{self};
  if (n > 0 && given(prepend)) parts.insert(parts.begin(), *prepend);
  if (n > 0 && given(append)) parts.push_back(*append);
  Tensor result = shunt::cat(parts, dim);
  for (int64_t left = std::min(n, result.size(dim)); left > 0; --left) {
    const Tensor later = result.slice(dim, 1);
    const Tensor earlier = result.slice(dim, 0, -1);
    result = result.dtype() == kBool ? later != earlier : later - earlier;
  }
  return result;
}

Tensor tile(const Tensor& self, IntArrayRef dims) {
  Dims repeats = Dims::filled(std::max<int64_t>(self.dim() - std::ssize(dims), 0), 1);
  for (const int64_t count : dims) repeats.push_back(count);
  return self.repeat(repeats);
}

Tensor repeat_interleave(const Tensor& self, int64_t repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  if (!dim) return shunt::repeat_interleave(self.flatten(), repeats, 0, output_size);
  if (repeats < 0) fail("repeats cannot be negative, but is {}", repeats);
  const int64_t size = checked_numel({self.size(*dim), repeats});
  if (output_size && *output_size != size) fail("output_size must be {}, but is {}", size, *output_size);
  const int64_t along = *dim < 0 ? *dim + self.dim() : *dim;
  const Tensor single = self.unsqueeze(along + 1);
  Dims sizes(single.sizes());
  sizes[along + 1] = repeats;
  return single.expand(sizes).clone(MemoryFormat::Contiguous).flatten(along, along + 1);
}

Tensor max_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                  IntArrayRef dilation, bool ceil_mode) {
  const auto flat = [](int64_t across, IntArrayRef along, std::string_view name) {
    return Dims{across, per_dimension(along, 1, name)[0]};
  };
  const Tensor rows = shunt::max_pool2d(self.unsqueeze(-2), flat(1, kernel_size, "kernel_size"),
                                        flat(1, stride.empty() ? kernel_size : stride, "stride"),
                                        flat(0, padding, "padding"), flat(1, dilation, "dilation"), ceil_mode);
  return shunt::_unsafe_view(rows, rows.squeeze(-2).sizes());
}

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const Dims sizes = broadcast_sizes(x1.sizes(), x2.sizes());
  const auto unit = [&](const Tensor& x) {
    const Tensor wide = widened(x).expand(sizes);
    return wide / shunt::linalg_vector_norm(wide, 2, dim, true).clamp_min(eps);
  };
  return (unit(x1) * unit(x2)).sum(dim).to(promote_types(x1.dtype(), x2.dtype()));
}

std::tuple<Tensor, Tensor> var_mean(const Tensor& self, OptionalIntArrayRef dim,
                                    const std::optional<Scalar>& correction, bool keepdim) {
  return {shunt::var(self, dim, correction, keepdim), shunt::mean(self, dim, keepdim)};
}

Tensor reversed_dimensions(const Tensor& self) {
  Dims order;
  for (int64_t d = self.dim(); d-- > 0;) order.push_back(d);
  return self.permute(order);
}

Tensor transposed_matrices(const Tensor& self) { return self.transpose(-2, -1); }

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
  Dims sizes;
  for (const Tensor& tensor : tensors) sizes = broadcast_sizes(sizes, tensor.sizes());
  std::vector<Tensor> all;
  for (const Tensor& tensor : tensors) all.push_back(tensor.expand(sizes).clone());
  return all;
}

std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing) {
  if (indexing != "ij" && indexing != "xy") fail("indexing is ij or xy, but got '{}'", indexing);
  std::vector<Tensor> lines;
  for (const Tensor& vector : tensors) {
    if (vector.dim() > 1) fail("expected vectors, but got {}", summary(vector));
    Dims sizes = Dims::filled(std::ssize(tensors), 1);
    sizes[indexing == "xy" && tensors.size() > 1 && lines.size() < 2 ? 1 - lines.size() : lines.size()] =
        vector.numel();
    lines.push_back(vector.reshape(sizes));
  }
  return shunt::broadcast_tensors(lines);
}

Tensor rand_like(const Tensor& self, std::optional<ScalarType> dtype, std::optional<Layout> layout,
                 std::optional<Device> device, std::optional<bool> pin_memory,
                 std::optional<MemoryFormat> memory_format) {
  const Tensor result = shunt::empty_like(self, dtype, layout, device, pin_memory, memory_format);
  return result.copy_(shunt::rand(result.sizes(), result.options()));
}

Tensor randn_like(const Tensor& self, std::optional<ScalarType> dtype, std::optional<Layout> layout,
                  std::optional<Device> device, std::optional<bool> pin_memory,
                  std::optional<MemoryFormat> memory_format) {
  const Tensor result = shunt::empty_like(self, dtype, layout, device, pin_memory, memory_format);
  return result.copy_(shunt::randn(result.sizes(), result.options()));
}

}  // namespace shunt::composite
