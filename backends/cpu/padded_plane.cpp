#include <shunt/backends/cpu/convert.h>
#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/padded_plane.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::cpu {

PaddedPlane::PaddedPlane(IntArrayRef input, IntArrayRef weight, const Convolution& convolution)
    : columns_(input.back()), step_(convolution.stride.back()) {
  const Dims output = convolution.output_sizes(input, weight);
  const int64_t margin = convolution.padding.back();
  const int64_t width = columns_ + (2 * margin);
  const int64_t phase_length = (width + step_ - 1) / step_;
  const auto place_of = [&](int64_t column) { return (column % step_ * phase_length) + (column / step_); };
  const std::size_t last = convolution.stride.size();  // The channels are dimension 0.

  Dims sizes{weight[1]};
  for (std::size_t d = 1; d < last; ++d) sizes.push_back(input[d + 1] + (2 * convolution.padding[d - 1]));
  sizes.push_back(std::min(step_, width) * phase_length);
  size = checked_numel(sizes);
  const Dims strides = Geometry::contiguous(sizes).strides;
  is_unchanged = step_ == 1 && std::ranges::max(convolution.padding) == 0;
  line_length = output.back();
  rows_ = last == 1 ? weight[1] : input[last];
  row_stride_ = strides[last - 1];

  extend(taps, weight[1], strides[0]);
  for (std::size_t d = 1; d < last; ++d) {
    extend(taps, weight[d + 1], convolution.dilation[d - 1] * strides[d]);
    extend(lines, output[d + 1], convolution.stride[d - 1] * strides[d]);
    extend(matrices_, d == 1 ? weight[1] : input[d], strides[d - 1]);
    for (int64_t& matrix : matrices_) matrix += convolution.padding[d - 1] * strides[d];
  }
  extend(taps, weight.back(), 0);
  const int64_t dilation = convolution.dilation.back();
  for (int64_t i = 0; i < std::ssize(taps); ++i) taps[i] += place_of(i % weight.back() * dilation);

  pool::Vector<bool> is_read(std::min(step_, width));
  for (int64_t i = 0; i < weight.back(); ++i) is_read[i * dilation % step_] = true;
  for (int64_t first = 0; first < std::min(step_, columns_); ++first) {
    phases_.push_back(
        {first, place_of(first + margin), (columns_ - first + step_ - 1) / step_, is_read[(first + margin) % step_]});
  }
}

Tensor PaddedPlane::make_buffer(ScalarType dtype) const {
  Tensor buffer = allocate({Geometry::contiguous(size + (64 / element_size(dtype))), dtype}, kCPU);
  fill_elements(buffer, 0);
  return buffer;
}

void PaddedPlane::move(const Tensor& buffer, const Tensor& images, int64_t plane, bool inward) const {
  const int64_t bytes = images.element_size();
  std::byte* image = images.raw_data() + (plane * std::ssize(matrices_) * rows_ * columns_ * bytes);
  for (const int64_t matrix : matrices_) {
    for (const Phase& phase : phases_) {
      const Block padded{buffer.raw_data() + ((matrix + phase.place) * bytes), images.dtype(), row_stride_, 1};
      const Block plain{image + (phase.first * bytes), images.dtype(), columns_, step_};
      if (!inward) convert_block(plain, padded, rows_, phase.count);
      if (inward && phase.is_read) convert_block(padded, plain, rows_, phase.count);
    }
    image += rows_ * columns_ * bytes;
  }
}

}  // namespace shunt::cpu
