// Sampling images at arbitrary points, as weighted gathers.
#include <vector>

#include <shunt/ops/composites/widened.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

enum Interpolation : std::uint8_t { kBilinear, kNearest, kBicubic };
enum Outside : std::uint8_t { kZeros, kBorder, kReflection };

// One pixel along one axis, for every point.
struct Tap {
  Tensor index;
  Tensor inside;
  Tensor weight;
};

struct Axis {
  // A position in pixels, brought into the image unless zeros lie outside it.
  Tensor confined(Tensor place) const {
    if (outside == kZeros) return place;
    if (outside == kReflection) {
      const double edge = align_corners ? 0 : -0.5;
      const double span = size - (align_corners ? 1 : 0);
      if (span == 0) return place * 0;
      place = span + edge - ((place - edge).abs().fmod(2 * span) - span).abs();
    }
    return hardtanh(place, 0, size - 1);
  }

  Tap tap(const Tensor& pixel, Tensor weight) const {
    const Tensor inside = (pixel >= 0).logical_and(pixel < size);
    return {where(inside, pixel, 0).to(kLong), inside, std::move(weight)};
  }

  std::vector<Tap> taps(const Tensor& coordinates, int64_t interpolation) const {
    Tensor place = align_corners ? (coordinates + 1) * ((size - 1) / 2) : (((coordinates + 1) * size) - 1) / 2;
    if (interpolation != kBicubic) place = confined(place);
    if (interpolation == kNearest) return {tap(place.detach().round(), (place.floor() * 0).nan_to_num() + 1)};
    const Tensor below = place.detach().floor();
    const Tensor t = place - below;
    if (interpolation == kBilinear) return {tap(below, 1 - t), tap(below + 1, t)};
    // The cubic convolution kernel, at distances of up to 1 and from 1 to 2.
    static constexpr double kA = -0.75;
    const auto near = [](const Tensor& x) { return ((x * (kA + 2) - (kA + 3)) * x * x) + 1; };
    const auto far = [](const Tensor& x) { return ((((x - 5) * x) + 8) * x - 4) * kA; };
    return {tap(confined(below - 1), far(t + 1)), tap(confined(below), near(t)), tap(confined(below + 1), near(1 - t)),
            tap(confined(below + 2), far(2 - t))};
  }

  double size;
  int64_t outside;
  bool align_corners;
};

}  // namespace

Tensor composite::grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                                  int64_t padding_mode, bool align_corners) {
  check_floating(input, "input");
  if (input.dim() != 4 || grid.dim() != 4 || grid.size(0) != input.size(0) || grid.size(3) != 2 ||
      grid.dtype() != input.dtype() || input.size(2) * input.size(3) == 0) {
    fail("expected images [N, C, H, W] and points [N, H', W', 2] of one dtype, but got {} and {}", summary(input),
         summary(grid));
  }
  if (std::min(interpolation_mode, padding_mode) < 0 || std::max(interpolation_mode, padding_mode) > 2)
    fail("both modes are 0, 1 or 2, but got {} and {}", interpolation_mode, padding_mode);
  const Tensor pixels = widened(input).flatten(2);
  const Tensor points = grid.to(pixels.dtype()).flatten(1, 2).unsqueeze(1);
  const auto taps = [&](int64_t coordinate) {
    return Axis{static_cast<double>(input.size(3 - coordinate)), padding_mode, align_corners}.taps(
        points.select(3, coordinate), interpolation_mode);
  };
  const std::vector<Tap> columns = taps(0);
  Tensor sum = pixels.new_zeros({input.size(0), input.size(1), points.size(2)});
  for (const Tap& row : taps(1)) {
    for (const Tap& column : columns) {
      const Tensor values = pixels.gather(2, column.index.add(row.index, input.size(3)).expand_as(sum));
      sum = sum.addcmul(where(row.inside.logical_and(column.inside), values, 0), row.weight * column.weight);
    }
  }
  return _unsafe_view(sum.to(input.dtype()), {input.size(0), input.size(1), grid.size(1), grid.size(2)});
}

}  // namespace shunt
