// Convolution as matrix products. For a tile of output positions, the input's windows are laid out as the columns of a
// panel that stays in the cache.
#include <shunt/backends/cpu/target.h>

#include <algorithm>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/gemm.h>
#include <shunt/backends/cpu/padded_plane.h>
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

// The tensors as matrices, one for each plane.
template <class T>
struct Planes {
  static constexpr int64_t kWidth = 256 / sizeof(T);

  // One thread's padded copy of the plane that it works on.
  class Reader {
   public:
    explicit Reader(const Planes& planes) : planes_(planes) {}

    const T* operator[](int64_t plane) {
      const PaddedPlane& layout = planes_.layout;
      if (layout.is_unchanged) return planes_.images.template raw_data<T>() + (plane * layout.size);
      if (!buffer_.defined()) buffer_ = layout.make_buffer(scalar_type_of<T>);
      if (std::exchange(held_, plane) != plane) layout.pad(buffer_, planes_.images, plane);
      return buffer_.raw_data<T>();
    }

   private:
    const Planes& planes_;
    Tensor buffer_;
    int64_t held_ = -1;
  };

  // `weights` may have several copies of a weight of those sizes.
  Planes(const Tensor& images, const Tensor& weights, const Tensor& outputs, IntArrayRef weight,
         const Convolution& convolution)
      : images(contiguous_as(images, scalar_type_of<T>)),
        weights(contiguous_as(weights, scalar_type_of<T>)),
        outputs(contiguous_as(outputs, scalar_type_of<T>)),
        layout(images.sizes(), weight, convolution),
        groups(convolution.groups),
        count(images.size(0) * groups),
        channels(weight[0] / groups),
        depth(std::ssize(layout.taps)),
        positions(std::ssize(layout.lines) * layout.line_length),
        cost(((channels + 16) * depth * positions / 16) + 64) {}

  Matrix<T> weight(int64_t copy) const { return {weights.raw_data<T>() + (copy * channels * depth), depth, 1}; }
  Matrix<T> output(int64_t plane, int64_t first) const {
    return {outputs.raw_data<T>() + (plane * channels * positions) + first, positions, 1};
  }

  Tensor images;
  Tensor weights;
  Tensor outputs;
  PaddedPlane layout;
  int64_t groups;
  int64_t count;
  int64_t channels;  // Of the output, in each group.
  int64_t depth;
  int64_t positions;
  int64_t cost;  // Of one plane.
};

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
void gather_panel(const PaddedPlane& layout, const T* image, int64_t first, int64_t width, Matrix<T> panel) {
  const int64_t stride = panel.row_stride;
  layout.for_each_piece(first, width, [&](int64_t column, int64_t offset, int64_t count) HWY_ATTR {
    for_each_pack<T>(count, [&](int64_t i, auto step) SHUNT_VECTOR {
      const T* from = image + offset + i;
      for (T* to = panel.at(0, column + i); const int64_t tap : layout.taps)
        step.load(from + tap).store(std::exchange(to, to + stride));
    });
  });
}

template <class T>
void scatter_panel(const PaddedPlane& layout, T* image, int64_t first, int64_t width, Matrix<T> panel) {
  for (int64_t row = 0; row < std::ssize(layout.taps); ++row) {
    layout.for_each_piece(first, width, [&](int64_t column, int64_t offset, int64_t count) HWY_ATTR {
      T* to = image + offset + layout.taps[row];
      const T* from = panel.at(row, column);
      for_each_pack<T>(count, [&](int64_t i, auto step)
                                  SHUNT_VECTOR { step.store(step.load(to + i) + step.load(from + i), to + i); });
    });
  }
}

// A pack of neighbouring windows.
struct Run {
  int64_t offset;
  int64_t position;
};
// So many sums at a time do not wait for each other.
constexpr std::size_t kRuns = 4;

// The lanes past the end of a line are stored too, and the next line's runs then overwrite them.
template <class T>
void weigh_windows(std::span<const Run> runs, IntArrayRef taps, const T* image, const T* weights, T bias,
                   std::span<T> output) {
  for (; !runs.empty(); runs = runs.subspan(kRuns)) {
    std::array<Pack<T>, kRuns> sums{bias, bias, bias, bias};
    for (const T* weight = weights; const int64_t tap : taps) {
      const Pack<T> factor = *weight++;
#pragma GCC unroll 4
      for (std::size_t k = 0; k < kRuns; ++k)
        sums[k] = sums[k] + (Pack<T>::load(image + runs[k].offset + tap) * factor);
    }
#pragma GCC unroll 4
    for (std::size_t k = 0; k < kRuns; ++k)
      AnyStep<T>{std::ssize(output) - runs[k].position}.store(sums[k], &output[runs[k].position]);
  }
}

// With one output channel in a group, as in a depthwise convolution, a panel would be read only once.
template <class T>
void forward_without_panels(const Planes<T>& planes, const T* biases) {
  const PaddedPlane& layout = planes.layout;
  pool::Vector<Run> runs;
  layout.for_each_piece(0, planes.positions, [&](int64_t position, int64_t offset, int64_t count) {
    for (int64_t i = 0; i < count; i += Pack<T>::kLanes) runs.push_back({offset + i, position + i});
  });
  while (runs.size() % kRuns != 0) runs.push_back(runs.back());
  parallel_for(planes.count, planes.cost, [&](int64_t begin, int64_t end) {
    const Tensor buffer = layout.make_buffer(scalar_type_of<T>);
    for (int64_t plane = begin; plane < end; ++plane) {
      const int64_t group = plane % planes.groups;
      layout.pad(buffer, planes.images, plane);
      weigh_windows<T>(runs, layout.taps, buffer.raw_data<T>(), planes.weight(group).data,
                       biases != nullptr ? biases[group] : 0,
                       std::span(planes.output(plane, 0).data, planes.positions));
    }
  });
}

template <class T>
void fill_run(T* to, int64_t count, T value) {
  for_each_pack<T>(count, [&](int64_t i, auto step) SHUNT_VECTOR { step.store(value, to + i); });
}

template <class T>
void forward(const Planes<T>& planes, const T* biases) {
  if (planes.channels == 1) return forward_without_panels(planes, biases);
  constexpr int64_t kWidth = Planes<T>::kWidth;
  const int64_t tiles = (planes.positions + kWidth - 1) / kWidth;
  parallel_for(planes.count * tiles, (planes.cost / tiles) + 1, [&](int64_t begin, int64_t end) {
    const Panel<T> panel(planes.depth, kWidth);
    typename Planes<T>::Reader images(planes);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t plane = task / tiles;
      const int64_t group = plane % planes.groups;
      const int64_t first = task % tiles * kWidth;
      const int64_t width = std::min(kWidth, planes.positions - first);
      const Matrix<T> output = planes.output(plane, first);
      for (int64_t channel = 0; biases != nullptr && channel < planes.channels; ++channel)
        fill_run(output.at(channel, 0), width, biases[(group * planes.channels) + channel]);
      gather_panel(planes.layout, images[plane], first, width, panel);
      gemm<T>({planes.weight(group), panel, output, planes.channels, width, planes.depth, biases != nullptr});
    }
  });
}

template <class T>
void to_input(const Planes<T>& planes) {
  constexpr int64_t kWidth = Planes<T>::kWidth;
  parallel_for(planes.count, planes.cost, [&](int64_t begin, int64_t end) {
    const Panel<T> panel(planes.depth, kWidth);
    const Tensor sums = planes.layout.make_buffer(scalar_type_of<T>);
    for (int64_t plane = begin; plane < end; ++plane) {
      std::fill_n(sums.raw_data<T>(), planes.layout.size, 0);
      for (int64_t first = 0; first < planes.positions; first += kWidth) {
        const int64_t width = std::min(kWidth, planes.positions - first);
        gemm<T>({planes.weight(plane % planes.groups).transposed(), planes.output(plane, first), panel, planes.depth,
                 width, planes.channels, false});
        scatter_panel(planes.layout, sums.raw_data<T>(), first, width, panel);
      }
      planes.layout.unpad(sums, planes.images, plane);
    }
  });
}

// The samples are summed in a few parts, however many threads there are. `weights` has a sum for each part.
template <class T>
void to_weight(const Planes<T>& planes) {
  constexpr int64_t kWidth = 2 * Planes<T>::kWidth;
  const int64_t tasks = planes.weights.size(0) * planes.groups;
  parallel_for(tasks, (planes.cost * planes.count / tasks) + 1, [&](int64_t begin, int64_t end) {
    const Panel<T> panel(planes.depth, kWidth);
    typename Planes<T>::Reader images(planes);
    for (int64_t task = begin; task < end; ++task) {
      for (int64_t plane = task; plane < planes.count; plane += tasks) {
        for (int64_t first = 0; first < planes.positions; first += kWidth) {
          const int64_t width = std::min(kWidth, planes.positions - first);
          gather_panel(planes.layout, images[plane], first, width, panel);
          gemm<T>({planes.output(plane, first), panel.transposed(), planes.weight(task), planes.channels, planes.depth,
                   width, true});
        }
      }
    }
  });
}

void output_of(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
               const Convolution& convolution, const Tensor& result) {
  visit_lanes(result.dtype(), [&]<class T>() {
    const Staged output(result, scalar_type_of<T>);
    const Tensor biases = given(bias) ? contiguous_as(*bias, scalar_type_of<T>) : Tensor();
    forward<T>({input, weight, output.tensor(), weight.sizes(), convolution},
               given(bias) ? biases.raw_data<T>() : nullptr);
    output.finish();
  });
}

void input_gradient(const Tensor& grad_output, const Tensor& weight, const Convolution& convolution,
                    const Tensor& result) {
  visit_lanes(result.dtype(), [&]<class T>() {
    const Staged images(result, scalar_type_of<T>);
    to_input<T>({images.tensor(), weight, grad_output, weight.sizes(), convolution});
    images.finish();
  });
}

void weight_gradient(const Tensor& grad_output, const Tensor& input, const Convolution& convolution,
                     const Tensor& result) {
  const ScalarType lanes = lane_type(result.dtype());
  const int64_t count = std::clamp<int64_t>(std::min(input.size(0), grad_output.numel() / result.size(0) / 512), 1, 16);
  const Tensor parts = allocate({Geometry::contiguous({count, result.numel()}), lanes}, kCPU);
  fill_elements(parts, 0);
  visit_lanes(lanes, [&]<class T>() { to_weight<T>({input, parts, grad_output, result.sizes(), convolution}); });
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
