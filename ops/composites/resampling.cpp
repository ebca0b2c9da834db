// Average pools, interpolation and col2im: each is a sparse linear map along one dimension after another.
#include <algorithm>
#include <cmath>
#include <vector>

#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/reductions.h>
#include <shunt/ops/shapes/windows.h>

namespace shunt {
namespace {

// From a dimension of one length to one of another.
struct Map {
  Map(int64_t from, int64_t to) : source_length(from), target_length(to) {
    if (to < 0 || to > kLongest) fail("an output size must be from 0 to {}, but got {}", kLongest, to);
  }

  void add(int64_t target, int64_t source, double weight) {
    targets.push_back(target);
    sources.push_back(source);
    weights.push_back(weight);
  }
  void add_range(int64_t target, int64_t first, int64_t end, double weight) {
    for (int64_t source = first; source < end; ++source) add(target, source, weight);
  }

  static constexpr int64_t kLongest = 1 << 26;
  int64_t source_length;
  int64_t target_length;
  pool::Vector<int64_t> targets;
  pool::Vector<int64_t> sources;
  pool::Vector<double> weights;
};

// One for each of the last dimensions.
using Maps = std::vector<Map>;

// Half types and integers compute in a wider float. The last dimension is the slowest to resample, so it is done while
// there are fewest rows.
Tensor resample(const Tensor& self, const Maps& maps, bool transposed = false) {
  if (self.dtype() == kBool) fail("bool cannot be averaged or interpolated; convert it with to()");
  Tensor x = self.to(self.is_floating_point() ? promote_types(self.dtype(), kFloat) : kDouble);
  const int64_t rank = std::ssize(maps);
  const bool grows = (maps[0].target_length > maps[0].source_length) != transposed;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t d = grows ? rank - 1 - i : i;
    const Map& map = maps[d];
    x = transposed ? _resample(x, d - rank, map.source_length, map.sources, map.targets, map.weights)
                   : _resample(x, d - rank, map.target_length, map.targets, map.sources, map.weights);
  }
  // Weights that are not exact must not take a whole quotient below itself.
  return (self.is_floating_point() ? x : x + (x.sign() * 1e-9)).to(self.dtype());
}

Tensor resample_backward(const Tensor& grad_output, const Tensor& self, const Maps& maps) {
  Dims sizes = self.sizes();
  std::ranges::transform(maps, sizes.end() - maps.size(), &Map::target_length);
  check_gradient(grad_output, sizes, self.dtype());
  return resample(grad_output, maps, true);
}

Maps average_maps(int64_t rank, const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                  bool ceil_mode, bool count_include_pad, std::optional<int64_t> divisor) {
  check_pooled(self, rank);
  if (divisor == 0) fail("'divisor_override' cannot be 0");
  const Dims sizes = per_dimension(kernel_size, rank, "kernel_size");
  const Dims strides = per_dimension(stride.empty() ? kernel_size : stride, rank, "stride");
  const Dims paddings = per_dimension(padding, rank, "padding");
  Maps maps;
  for (int64_t d = 0; d < rank; ++d) {
    const Window window = pooling_window(sizes[d], strides[d], paddings[d]);
    const int64_t length = self.size(d - rank);
    Map& map = maps.emplace_back(length, window.count(length, ceil_mode));
    for (int64_t target = 0; target < map.target_length; ++target) {
      const int64_t start = (target * window.stride) - window.padding;
      const int64_t stop = std::min(start + window.size, length + window.padding);
      const int64_t first = std::max<int64_t>(start, 0);
      const int64_t end = std::min(stop, length);
      const int64_t count = count_include_pad ? stop - start : end - first;
      map.add_range(target, first, end, 1.0 / static_cast<double>(divisor ? (d == 0 ? *divisor : 1) : count));
    }
  }
  return maps;
}

// Where the window of one of `count` outputs begins and ends.
std::pair<int64_t, int64_t> adaptive_window(int64_t target, int64_t count, int64_t length) {
  return {target * length / count, (((target + 1) * length) + count - 1) / count};
}

Dims adaptive_sizes(int64_t rank, const Tensor& self, IntArrayRef output_size) {
  check_floating(self, "self");
  check_pooled(self, rank);
  return per_dimension(output_size, rank, "output_size");
}

Maps adaptive_maps(const Tensor& self, IntArrayRef sizes) {
  Maps maps;
  for (const int64_t count : sizes) {
    Map& map = maps.emplace_back(self.size(std::ssize(maps) - std::ssize(sizes)), count);
    for (int64_t target = 0; target < count; ++target) {
      const auto [first, end] = adaptive_window(target, count, map.source_length);
      map.add_range(target, first, end, 1.0 / static_cast<double>(end - first));
    }
  }
  return maps;
}

Tensor adaptive_pool(int64_t rank, const Tensor& self, IntArrayRef output_size) {
  const Dims sizes = adaptive_sizes(rank, self, output_size);
  if (std::ranges::count(sizes, 1) == rank) return self.mean(IntArrayRef({-3, -2, -1}).last(rank), true);
  // For a long window, a call costs less than its taps.
  if (rank > 1 || sizes[0] < 1 || self.size(-1) / sizes[0] < 128) return resample(self, adaptive_maps(self, sizes));
  std::vector<Tensor> means;
  for (int64_t target = 0; target < sizes[0]; ++target) {
    const auto [first, end] = adaptive_window(target, sizes[0], self.size(-1));
    means.push_back(self.slice(-1, first, end).mean(-1, true));
  }
  return cat(means, -1);
}

// One dimension of an image that is being resized.
struct Resizing {
  Resizing(const Tensor& input, int64_t d, OptionalIntArrayRef output_size, OptionalArrayRef<double> scale_factors) {
    if (input.dim() != 4 || input.size(2) == 0 || input.size(3) == 0)
      fail("expected images [N, C, H, W] with pixels, but got {}", input.sizes());
    if (output_size.has_value() == scale_factors.has_value() ||
        (output_size ? output_size->size() : scale_factors->size()) != 2) {
      fail("expected two output sizes or two scale factors, and not both");
    }
    from = input.size(d + 2);
    to = output_size ? (*output_size)[d] : convert_element<int64_t>(static_cast<double>(from) * (*scale_factors)[d]);
    if (to < 1 || to > Map::kLongest) fail("an output size must be from 1 to {}, but got {}", Map::kLongest, to);
    step = scale_factors ? 1 / (*scale_factors)[d] : static_cast<double>(from) / static_cast<double>(to);
  }

  // Of an output pixel, in the input.
  double place_of(int64_t target, bool align_corners) const {
    const auto index = static_cast<double>(target);
    if (to == from) return index;
    if (!align_corners) return ((index + 0.5) * step) - 0.5;
    return index * static_cast<double>(from - 1) / std::max(static_cast<double>(to - 1), 1.0);
  }

  int64_t from;
  int64_t to;
  double step;  // In the input, from one output pixel to the next.
};

}  // namespace

Tensor composite::avg_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                             bool ceil_mode, bool count_include_pad) {
  return resample(self,
                  average_maps(1, self, kernel_size, stride, padding, ceil_mode, count_include_pad, std::nullopt));
}

Tensor composite::avg_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                             bool ceil_mode, bool count_include_pad, std::optional<int64_t> divisor_override) {
  return resample(self,
                  average_maps(2, self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override));
}

Tensor composite::avg_pool3d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                             bool ceil_mode, bool count_include_pad, std::optional<int64_t> divisor_override) {
  return resample(self,
                  average_maps(3, self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override));
}

Tensor composite::avg_pool2d_backward(const Tensor& grad_output, const Tensor& self, IntArrayRef kernel_size,
                                      IntArrayRef stride, IntArrayRef padding, bool ceil_mode, bool count_include_pad,
                                      std::optional<int64_t> divisor_override) {
  return resample_backward(
      grad_output, self,
      average_maps(2, self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override));
}

Tensor composite::adaptive_avg_pool1d(const Tensor& self, IntArrayRef output_size) {
  return adaptive_pool(1, self, output_size);
}
Tensor composite::adaptive_avg_pool2d(const Tensor& self, IntArrayRef output_size) {
  return adaptive_pool(2, self, output_size);
}
Tensor composite::adaptive_avg_pool3d(const Tensor& self, IntArrayRef output_size) {
  return adaptive_pool(3, self, output_size);
}

Tensor composite::adaptive_avg_pool2d_backward(const Tensor& grad_output, const Tensor& self) {
  const Dims sizes = adaptive_sizes(2, self, {grad_output.size(-2), grad_output.size(-1)});
  return resample_backward(grad_output, self, adaptive_maps(self, sizes));
}

Tensor composite::upsample_nearest2d(const Tensor& input, OptionalIntArrayRef output_size,
                                     OptionalArrayRef<double> scale_factors) {
  Tensor resized = input;
  for (const int64_t d : {1, 0}) {
    const Resizing resizing(input, d, output_size, scale_factors);
    std::vector<int64_t> sources(resizing.to);
    for (int64_t i = 0; i < resizing.to; ++i) {
      // In float, as in ATen, which decides the pixel where the product is nearly whole.
      const auto nearest = static_cast<int64_t>(static_cast<float>(i) * static_cast<float>(resizing.step));
      // The same size and twice the size ignore the scale.
      const bool whole = resizing.to == resizing.from || resizing.to == 2 * resizing.from;
      sources[i] = whole ? i * resizing.from / resizing.to : std::min(nearest, resizing.from - 1);
    }
    resized = resized.index_select(d + 2, tensor(sources, input.device()));
  }
  return resized;
}

Tensor composite::upsample_bilinear2d(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,
                                      OptionalArrayRef<double> scale_factors) {
  check_floating(input, "input");
  Maps maps;
  for (const int64_t d : {0, 1}) {
    const Resizing resizing(input, d, output_size, scale_factors);
    Map& map = maps.emplace_back(resizing.from, resizing.to);
    for (int64_t target = 0; target < resizing.to; ++target) {
      const double place =
          std::clamp(resizing.place_of(target, align_corners), 0.0, static_cast<double>(resizing.from - 1));
      const double fraction = place - std::floor(place);
      map.add(target, static_cast<int64_t>(place), 1 - fraction);
      if (fraction > 0) map.add(target, static_cast<int64_t>(place) + 1, fraction);
    }
  }
  return resample(input, maps);
}

Tensor composite::upsample_bicubic2d(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,
                                     OptionalArrayRef<double> scale_factors) {
  check_floating(input, "input");
  // Keys' kernel, with a = -3/4.
  const auto weight = [](double x) {
    return x <= 1 ? (((1.25 * x) - 2.25) * x * x) + 1 : -0.75 * (x - 1) * (x - 2) * (x - 2);
  };
  Maps maps;
  for (const int64_t d : {0, 1}) {
    const Resizing resizing(input, d, output_size, scale_factors);
    Map& map = maps.emplace_back(resizing.from, resizing.to);
    for (int64_t target = 0; target < resizing.to; ++target) {
      const double place = resizing.place_of(target, align_corners);
      const auto below = static_cast<int64_t>(std::floor(place));
      for (int64_t source = below - 1; source <= below + 2; ++source)
        map.add(target, std::clamp<int64_t>(source, 0, resizing.from - 1),
                weight(std::abs(place - static_cast<double>(source))));
    }
  }
  return resample(input, maps);
}

Tensor composite::col2im(const Tensor& self, IntArrayRef output_size, IntArrayRef kernel_size, IntArrayRef dilation,
                         IntArrayRef padding, IntArrayRef stride) {
  const auto of = [](IntArrayRef numbers, int64_t d, std::string_view argument) {
    return per_dimension(numbers, 2, argument)[d];
  };
  Dims sizes;
  Dims counts;
  Maps maps;
  for (const int64_t d : {0, 1}) {
    const Window window(of(kernel_size, d, "kernel_size"), of(stride, d, "stride"), of(padding, d, "padding"),
                        of(dilation, d, "dilation"));
    sizes.push_back(window.size);
    counts.push_back(window.count(maps.emplace_back(0, of(output_size, d, "output_size")).target_length));
  }
  if ((self.dim() != 2 && self.dim() != 3) || self.size(-2) % checked_numel(sizes) != 0 ||
      self.size(-1) != checked_numel(counts)) {
    fail("expected columns of whole windows of {}, one for each of {} places, but got {}", sizes, counts, self.sizes());
  }
  // Along each dimension, the source is (place within the window, window).
  for (const int64_t d : {0, 1}) {
    Map& map = maps[d];
    map.source_length = sizes[d] * counts[d];
    for (int64_t source = 0; source < map.source_length; ++source) {
      const int64_t target =
          (source % counts[d] * of(stride, d, "")) + (source / counts[d] * of(dilation, d, "")) - of(padding, d, "");
      if (target >= 0 && target < map.target_length) map.add(target, source, 1);
    }
  }
  const Tensor split =
      self.unflatten(-1, counts).unflatten(-3, {self.size(-2) / checked_numel(sizes), sizes[0], sizes[1]});
  return resample(split.transpose(-3, -2).flatten(-2).flatten(-3, -2), maps);
}

}  // namespace shunt
