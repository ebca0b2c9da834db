// softmax and log_softmax, forward and backward, a row at a time.
#include <shunt/backends/cpu/target.h>

#include <array>
#include <limits>
#include <utility>

#include <shunt/backends/cpu/rows.h>
#include <shunt/backends/cpu/softmax.h>
#include <shunt/ops/core/lane_types.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/softmax.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kExpCost = 8;

template <class T, bool kLog, class... Steps>
HWY_INLINE void forward_in_registers(const T* x, T* y, Steps... steps) {
  int64_t place = 0;
  std::array values{steps.load(x + std::exchange(place, Pack<T>::kLanes), -std::numeric_limits<T>::infinity())...};
  const Pack<T> greatest = max_of_lanes(fast_max(values.front(), values.back()));
  Pack<T> total = 0;
#pragma GCC unroll 2
  for (Pack<T>& value : values) {
    const Pack<T> power = weight_of(value - greatest);
    total = total + power;
    value = kLog ? value - greatest : power;
  }
  const Pack<T> scale = kLog ? log(sum_of_lanes(total)) : 1 / sum_of_lanes(total);
  place = 0;
  ((steps.store(kLog ? values[place] - scale : values[place] * scale, y + (place * Pack<T>::kLanes)), ++place), ...);
}

template <class T, bool kLog>
void forward_row(const T* x, T* y, int64_t length) {
  constexpr T kNothing = -std::numeric_limits<T>::infinity();
  constexpr int64_t kLanes = Pack<T>::kLanes;
  // A short row stays in registers: reading back a part of a pack that was just stored is slow.
  if (length <= kLanes) return forward_in_registers<T, kLog>(x, y, LastStep<T>{length});
  if (length <= 2 * kLanes) return forward_in_registers<T, kLog>(x, y, WholeStep<T>(), LastStep<T>{length - kLanes});
  Pack<T> greatest = kNothing;
  // The last pack may overlap the one before.
  for (int64_t i = 0; i < length - kLanes; i += 2 * kLanes)
    greatest =
        fast_max(greatest, fast_max(Pack<T>::load(x + i), Pack<T>::load(x + std::min(i + kLanes, length - kLanes))));
  greatest = fast_max(greatest, Pack<T>::load(x + length - kLanes));
  greatest = max_of_lanes(greatest);
  const Pack<T> total = sum_over<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    // Memory is idle in this pass, and the next row most likely follows.
    __builtin_prefetch(x + length + i);
    const Pack<T> power = weight_of(step.load(x + i, kNothing) - greatest);
    if constexpr (!kLog) step.store(power, y + i);
    return power;
  });
  const Pack<T> scale = kLog ? log(total) : 1 / total;
  for_each_pack<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    step.store(kLog ? step.load(x + i) - greatest - scale : step.load(y + i) * scale, y + i);
  });
}

// `total` is the line's sum of the gradient, for softmax times the result.
template <class T, bool kLog>
HWY_INLINE Pack<T> gradient_of(Pack<T> grad, Pack<T> y, Pack<T> total) {
  return kLog ? grad - (exp(y) * total) : y * (grad - total);
}

// The sum of `term(i)` from `first` to `end` in steps. Partial sums keep a long line accurate.
template <class T, class Term>
HWY_INLINE Pack<T> sum_down(int64_t first, int64_t end, int64_t step, const Term& term) {
  Pack<T> total = 0;
  while (first < end) {
    Pack<T> part = 0;
    for (const int64_t last = std::min(end, first + (256 * step)); first < last; first += step)
      part = part + term(first);
    total = total + part;
  }
  return total;
}

template <class T, bool kLog>
void backward_row(const T* grad, const T* y, T* result, int64_t length) {
  const Pack<T> total = sum_over<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    return kLog ? step.load(grad + i) : step.load(grad + i) * step.load(y + i);
  });
  for_each_pack<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    step.store(gradient_of<T, kLog>(step.load(grad + i), step.load(y + i), total), result + i);
  });
}

// Where the middle is not innermost, each lane is one line.
template <class T, bool kLog>
void forward_middle(const void* input, Middle middle, void* result) {
  const int64_t inner = middle.inner;
  const int64_t end = middle.length * inner;
  for (int64_t plane = 0; plane < middle.outer; ++plane) {
    const T* x = static_cast<const T*>(input) + (plane * end);
    T* y = static_cast<T*>(result) + (plane * end);
    if (inner == 1) {
      forward_row<T, kLog>(x, y, end);
      continue;
    }
    for_each_pack<T>(inner, [&](int64_t first, auto step) SHUNT_VECTOR {
      Pack<T> greatest = -std::numeric_limits<T>::infinity();
      for (int64_t i = first; i < end; i += inner) greatest = fast_max(greatest, step.load(x + i));
      const Pack<T> total = sum_down<T>(first, end, inner, [&](int64_t i) SHUNT_VECTOR {
        const Pack<T> power = weight_of(step.load(x + i) - greatest);
        if constexpr (!kLog) step.store(power, y + i);
        return power;
      });
      const Pack<T> scale = kLog ? log(total) : 1 / total;
      for (int64_t i = first; i < end; i += inner)
        step.store(kLog ? step.load(x + i) - greatest - scale : step.load(y + i) * scale, y + i);
    });
  }
}

template <class T, bool kLog>
void backward_middle(const void* grad, const void* output, Middle middle, void* result) {
  const int64_t inner = middle.inner;
  const int64_t end = middle.length * inner;
  for (int64_t plane = 0; plane < middle.outer; ++plane) {
    const T* g = static_cast<const T*>(grad) + (plane * end);
    const T* y = static_cast<const T*>(output) + (plane * end);
    T* out = static_cast<T*>(result) + (plane * end);
    if (inner == 1) {
      backward_row<T, kLog>(g, y, out, end);
      continue;
    }
    for_each_pack<T>(inner, [&](int64_t first, auto step) SHUNT_VECTOR {
      const Pack<T> total = sum_down<T>(first, end, inner, [&](int64_t i) SHUNT_VECTOR {
        return kLog ? step.load(g + i) : step.load(g + i) * step.load(y + i);
      });
      for (int64_t i = first; i < end; i += inner)
        step.store(gradient_of<T, kLog>(step.load(g + i), step.load(y + i), total), out + i);
    });
  }
}

SoftmaxLoops loops_for(ScalarType lanes, bool logarithm) {
  return visit_floating_lanes(lanes, [&]<class T>() {
    return logarithm ? SoftmaxLoops{forward_middle<T, true>, backward_middle<T, true>}
                     : SoftmaxLoops{forward_middle<T, false>, backward_middle<T, false>};
  });
}

void forward(const Tensor& self, int64_t dim, bool logarithm, const Tensor& result) {
  visit_floating_lanes(self.dtype(), [&]<class T>() {
    const Rows x = Rows::reading(self, dim, scalar_type_of<T>);
    const Rows y = Rows::writing(result, dim, scalar_type_of<T>);
    const auto run = logarithm ? forward_row<T, true> : forward_row<T, false>;
    x.for_each(kExpCost, [&](int64_t i) { run(x.row<T>(i), y.row<T>(i), x.length()); });
    y.finish();
  });
}

void backward(const Tensor& grad_output, const Tensor& output, int64_t dim, bool logarithm, const Tensor& result) {
  visit_floating_lanes(output.dtype(), [&]<class T>() {
    const Rows grad = Rows::reading(grad_output, dim, scalar_type_of<T>);
    const Rows y = Rows::reading(output, dim, scalar_type_of<T>);
    const Rows out = Rows::writing(result, dim, scalar_type_of<T>);
    const auto run = logarithm ? backward_row<T, true> : backward_row<T, false>;
    y.for_each(logarithm ? kExpCost : 2,
               [&](int64_t i) { run(grad.row<T>(i), y.row<T>(i), out.row<T>(i), y.length()); });
    out.finish();
  });
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(forward);
HWY_EXPORT(backward);
HWY_EXPORT(loops_for);

SoftmaxLoops softmax_loops(ScalarType lanes, bool logarithm) {
  return HWY_DYNAMIC_DISPATCH(loops_for)(lanes, logarithm);
}

void softmax(const Tensor& self, int64_t dim, bool /*half_to_float*/, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(forward)(self, dim, false, result);
}

void log_softmax(const Tensor& self, int64_t dim, bool /*half_to_float*/, const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(forward)(self, dim, true, result);
}

void softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType /*input_dtype*/,
                      const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(backward)(grad_output, output, dim, false, result);
}

void log_softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType /*input_dtype*/,
                          const Tensor& result) {
  HWY_DYNAMIC_DISPATCH(backward)(grad_output, output, dim, true, result);
}

}  // namespace shunt::cpu
#endif
