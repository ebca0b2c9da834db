// Convolution as matrix products. For a tile of output positions, the input's windows are laid out as the columns of a
// panel that stays in the cache. The image is padded first, so that no loop tests a bound.
#include <shunt/backends/cpu/target.h>

#include <algorithm>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/gemm.h>
#include <shunt/backends/cpu/offsets.h>
#include <shunt/backends/cpu/reductions.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/backends/cpu/winograd.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/windows.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/convolution.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

// Where windows lie in one group of one padded sample.
struct Plan {
  Plan(IntArrayRef input, IntArrayRef weight, const Convolution& convolution)
      : samples(input[0]),
        groups(convolution.groups),
        outputs(weight[0] / groups),
        padded(Geometry::contiguous(input)),
        inside(padded) {
    const Dims output = convolution.output_sizes(input, weight);
    for (std::size_t d = 2; d < input.size(); ++d) padded.sizes[d] += 2 * convolution.padding[d - 2];
    padded.make_contiguous();
    inside.strides = padded.strides;
    extend(taps, weight[1], padded.strides[1]);
    for (std::size_t d = 2; d < input.size(); ++d) {
      inside.offset += convolution.padding[d - 2] * padded.strides[d];
      extend(taps, weight[d], convolution.dilation[d - 2] * padded.strides[d]);
      if (d + 1 < input.size()) extend(lines, output[d], convolution.stride[d - 2] * padded.strides[d]);
    }
    depth = std::ssize(taps);
    line_length = output.back();
    step = convolution.stride.back();
    positions = std::ssize(lines) * line_length;
    image_size = weight[1] * padded.strides[1];
  }

  // Calls `visit(column, offset, count)` for the pieces of lines that make up some positions.
  template <class Visit>
  HWY_INLINE void for_each_piece(int64_t first, int64_t width, const Visit& visit) const {
    int64_t place = first % line_length;
    for (int64_t column = 0, line = first / line_length; column < width; ++line, place = 0) {
      const int64_t count = std::min(line_length - place, width - column);
      visit(column, lines[line] + (place * step), count);
      column += count;
    }
  }

  Tensor pad(const Tensor& input, ScalarType lanes) const {
    if (padded.sizes == inside.sizes) return contiguous_as(input, lanes);
    Tensor images = zeros(lanes);
    copy_elements(window_on(images, {inside, lanes}), input);
    return images;
  }
  Tensor zeros(ScalarType lanes) const {
    Tensor images = allocate({padded, lanes}, kCPU);
    fill_elements(images, 0);
    return images;
  }

  int64_t samples;
  int64_t groups;
  int64_t outputs;  // Channels, in each group.
  Geometry padded;
  Geometry inside;
  Offsets taps{0};   // From a window's start to each of its elements.
  Offsets lines{0};  // To the first window of each line of the output.
  int64_t depth = 0;
  int64_t line_length = 0;
  int64_t step = 0;
  int64_t positions = 0;
  int64_t image_size = 0;
};

// Calls `visit(column, step, read)` for each pack of windows at some positions. `read(tap)` gives that element of each.
template <class T, class Visit>
HWY_INLINE void for_each_windows(const Plan& plan, const T* image, int64_t first, int64_t width, const Visit& visit) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  const int64_t apart = plan.step;
  plan.for_each_piece(first, width, [&](int64_t column, int64_t offset, int64_t count) SHUNT_VECTOR {
    for_each_pack<T>(count, [&](int64_t i, auto step) SHUNT_VECTOR {
      const T* from = image + offset + (i * apart);
      if (apart == 1) return visit(column + i, step, [=](int64_t tap) SHUNT_VECTOR { return step.load(from + tap); });
#if HWY_TARGET != HWY_SCALAR
      if (apart == 2) {
        const int64_t span = (2 * step.count) - 1;
        return visit(column + i, step, [=](int64_t tap) SHUNT_VECTOR {
          if (span == (2 * kLanes) - 1) {
            const auto high = hn::DupOdd(Pack<T>::load(from + tap + kLanes - 1).raw);
            return Pack<T>(hn::ConcatEven(Tag<T>(), high, Pack<T>::load(from + tap).raw));
          }
          const Pack<T> low = Pack<T>::load(from + tap, std::min(span, kLanes));
          const Pack<T> high = span > kLanes ? Pack<T>::load(from + tap + kLanes, span - kLanes) : low;
          return Pack<T>(hn::ConcatEven(Tag<T>(), high.raw, low.raw));
        });
      }
#endif
      visit(column + i, step, [=](int64_t tap) SHUNT_VECTOR {
        std::array<T, kLanes> lanes{};
        for (int64_t lane = 0; lane < step.count; ++lane) lanes[lane] = from[tap + (lane * apart)];
        return Pack<T>::load(lanes.data());
      });
    });
  });
}

// Its rows have room for one more pack, so that only whole ones need be stored.
template <class T>
struct Panel : Matrix<T> {
  Panel(int64_t rows, int64_t columns)
      : Matrix<T>{nullptr, columns + static_cast<int64_t>(64 / sizeof(T)), 1},
        memory(allocate({Geometry::contiguous(rows * this->row_stride), scalar_type_of<T>}, kCPU)) {
    this->data = memory.raw_data<T>();
  }

  Tensor memory;
};

template <class T>
void gather_panel(const Plan& plan, const T* image, int64_t first, int64_t width, Matrix<T> panel) {
  for_each_windows(plan, image, first, width, [&](int64_t column, auto /*step*/, const auto& read) SHUNT_VECTOR {
    const int64_t stride = panel.row_stride;
    for (T* to = panel.at(0, column); const int64_t tap : plan.taps) read(tap).store(std::exchange(to, to + stride));
  });
}

// With one output channel in a group, as in a depthwise convolution, a panel would be read only once.
template <class T>
void weigh_windows(const Plan& plan, const T* image, const T* weights, T* output, bool biased) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  // Four sums at a time do not wait for each other. The last four may overlap the ones before.
  if (plan.step == 1 && plan.line_length >= 4 * kLanes) {
    const Pack<T> bias = biased ? *output : 0;
    for (const int64_t line : plan.lines) {
      for (int64_t next = 0; next < plan.line_length; next += 4 * kLanes) {
        const int64_t first = std::min(next, plan.line_length - (4 * kLanes));
        std::array<Pack<T>, 4> sums{bias, bias, bias, bias};
        for (const T* weight = weights; const int64_t tap : plan.taps) {
          const Pack<T> factor = *weight++;
#pragma GCC unroll 4
          for (int64_t k = 0; k < 4; ++k)
            sums[k] = sums[k] + (Pack<T>::load(image + line + first + tap + (k * kLanes)) * factor);
        }
#pragma GCC unroll 4
        for (int64_t k = 0; k < 4; ++k) sums[k].store(output + first + (k * kLanes));
      }
      output += plan.line_length;
    }
    return;
  }
  for_each_windows(plan, image, 0, plan.positions, [&](int64_t column, auto step, const auto& read) SHUNT_VECTOR {
    Pack<T> sum = biased ? step.load(output + column) : 0;
    for (const T* weight = weights; const int64_t tap : plan.taps) sum = sum + (read(tap) * *weight++);
    step.store(sum, output + column);
  });
}

template <class T>
void scatter_panel(const Plan& plan, T* image, int64_t first, int64_t width, Matrix<T> panel) {
  for (int64_t row = 0; row < plan.depth; ++row) {
    plan.for_each_piece(first, width, [&](int64_t column, int64_t offset, int64_t count) SHUNT_VECTOR {
      T* to = image + offset + plan.taps[row];
      const T* from = panel.at(row, column);
      if (plan.step == 1) {
        for_each_pack<T>(count, [&](int64_t i, auto step)
                                    SHUNT_VECTOR { step.store(step.load(to + i) + step.load(from + i), to + i); });
      } else {
        for (int64_t i = 0; i < count; ++i) to[i * plan.step] += from[i];
      }
    });
  }
}

// The tensors as matrices. A plane is one group of one sample.
template <class T>
struct Planes {
  static constexpr int64_t kWidth = 256 / sizeof(T);

  T* image(int64_t plane) const { return images.raw_data<T>() + (plane * plan.image_size); }
  Matrix<T> weight(int64_t plane) const {
    return {weights.raw_data<T>() + (plane % plan.groups * plan.outputs * plan.depth), plan.depth, 1};
  }
  Matrix<T> output(int64_t plane, int64_t first) const {
    return {outputs.raw_data<T>() + (plane * plan.outputs * plan.positions) + first, plan.positions, 1};
  }
  int64_t cost() const { return ((plan.outputs + 16) * plan.depth * plan.positions / 16) + 64; }

  const Plan& plan;
  Tensor images;
  Tensor weights;
  Tensor outputs;
};

template <class T>
void forward(const Planes<T>& planes, bool biased) {
  constexpr int64_t kWidth = Planes<T>::kWidth;
  const Plan& plan = planes.plan;
  if (plan.outputs == 1) {
    return parallel_for(plan.samples * plan.groups, planes.cost(), [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane)
        weigh_windows(plan, planes.image(plane), planes.weight(plane).data, planes.output(plane, 0).data, biased);
    });
  }
  const int64_t tiles = (plan.positions + kWidth - 1) / kWidth;
  parallel_for(plan.samples * plan.groups * tiles, (planes.cost() / tiles) + 1, [&](int64_t begin, int64_t end) {
    const Panel<T> panel(plan.depth, kWidth);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t plane = task / tiles;
      const int64_t first = task % tiles * kWidth;
      const int64_t width = std::min(kWidth, plan.positions - first);
      gather_panel(plan, planes.image(plane), first, width, panel);
      gemm<T>({planes.weight(plane), panel, planes.output(plane, first), plan.outputs, width, plan.depth, biased});
    }
  });
}

template <class T>
void to_input(const Planes<T>& planes) {
  constexpr int64_t kWidth = Planes<T>::kWidth;
  const Plan& plan = planes.plan;
  parallel_for(plan.samples * plan.groups, planes.cost(), [&](int64_t begin, int64_t end) {
    const Panel<T> panel(plan.depth, kWidth);
    for (int64_t plane = begin; plane < end; ++plane) {
      for (int64_t first = 0; first < plan.positions; first += kWidth) {
        const int64_t width = std::min(kWidth, plan.positions - first);
        gemm<T>({planes.weight(plane).transposed(), planes.output(plane, first), panel, plan.depth, width, plan.outputs,
                 false});
        scatter_panel(plan, planes.image(plane), first, width, panel);
      }
    }
  });
}

// The samples are summed in a few parts, however many threads there are. `weights` has a sum for each part.
template <class T>
void to_weight(const Planes<T>& planes) {
  constexpr int64_t kWidth = 2 * Planes<T>::kWidth;
  const Plan& plan = planes.plan;
  const int64_t parts = planes.weights.size(0);
  parallel_for(parts * plan.groups, (planes.cost() * plan.samples / parts) + 1, [&](int64_t begin, int64_t end) {
    const Panel<T> panel(plan.depth, kWidth);
    for (int64_t task = begin; task < end; ++task) {
      const Matrix<T> sum{planes.weights.template raw_data<T>() + (task * plan.outputs * plan.depth), plan.depth, 1};
      for (int64_t plane = task; plane < plan.samples * plan.groups; plane += parts * plan.groups) {
        for (int64_t first = 0; first < plan.positions; first += kWidth) {
          const int64_t width = std::min(kWidth, plan.positions - first);
          gather_panel(plan, planes.image(plane), first, width, panel);
          gemm<T>({planes.output(plane, first), panel.transposed(), sum, plan.outputs, plan.depth, width, true});
        }
      }
    }
  });
}

void output_of(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
               const Convolution& convolution, const Tensor& result) {
  const Plan plan(input.sizes(), weight.sizes(), convolution);
  const ScalarType lanes = lane_type(result.dtype());
  const Staged output(result, lanes);
  if (given(bias)) {
    Geometry along_channels{Dims::filled(result.dim() - 1, 1), Dims::filled(result.dim() - 1, bias->stride(0)),
                            bias->storage_offset()};
    along_channels.sizes[0] = bias->numel();
    copy_elements(output.tensor(), window_on(*bias, {along_channels, bias->dtype()}));
  }
  visit_lanes(lanes, [&]<class T>() {
    forward<T>({plan, plan.pad(input, lanes), contiguous_as(weight, lanes), output.tensor()}, given(bias));
  });
  output.finish();
}

void input_gradient(const Tensor& grad_output, const Tensor& weight, const Convolution& convolution,
                    const Tensor& result) {
  const Plan plan(result.sizes(), weight.sizes(), convolution);
  const ScalarType lanes = lane_type(result.dtype());
  const Tensor images = plan.zeros(lanes);
  visit_lanes(lanes, [&]<class T>() {
    to_input<T>({plan, images, contiguous_as(weight, lanes), contiguous_as(grad_output, lanes)});
  });
  copy_elements(result, window_on(images, {plan.inside, lanes}));
}

void weight_gradient(const Tensor& grad_output, const Tensor& input, const Convolution& convolution,
                     const Tensor& result) {
  const Plan plan(input.sizes(), result.sizes(), convolution);
  const ScalarType lanes = lane_type(result.dtype());
  const Tensor parts = allocate(
      {Geometry::contiguous(
           {std::clamp<int64_t>(std::min(plan.samples, plan.samples * plan.positions / 512), 1, 16), result.numel()}),
       lanes},
      kCPU);
  fill_elements(parts, 0);
  visit_lanes(lanes, [&]<class T>() {
    to_weight<T>({plan, plan.pad(input, lanes), parts, contiguous_as(grad_output, lanes)});
  });
  const Staged sum(result, lanes);
  reduce(Combine::Sum, parts, 0, sum.tensor());
  sum.finish();
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(output_of);
HWY_EXPORT(input_gradient);
HWY_EXPORT(weight_gradient);

void convolve(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, int64_t groups, const Tensor& result) {
  const Convolution convolution{stride, padding, dilation, groups};
  if (!convolve_by_winograd(input, weight, bias, convolution, false, result))
    HWY_DYNAMIC_DISPATCH(output_of)(input, weight, bias, convolution, result);
}

void convolve_input(const Tensor& grad_output, const Tensor& weight, IntArrayRef /*input_size*/, IntArrayRef stride,
                    IntArrayRef padding, IntArrayRef dilation, int64_t groups, const Tensor& result) {
  const Convolution convolution{stride, padding, dilation, groups};
  if (!convolve_by_winograd(grad_output, weight, std::nullopt, convolution, true, result))
    HWY_DYNAMIC_DISPATCH(input_gradient)(grad_output, weight, convolution, result);
}

void convolve_weight(const Tensor& grad_output, const Tensor& input, IntArrayRef /*weight_size*/, IntArrayRef stride,
                     IntArrayRef padding, IntArrayRef dilation, int64_t groups, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(weight_gradient)(grad_output, input, {stride, padding, dilation, groups}, result);
}

}  // namespace shunt::cpu
#endif
