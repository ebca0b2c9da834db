// softmax and log_softmax, forward and backward, a row at a time.
#include <shunt/backends/cpu/target.h>

#include <limits>

#include <shunt/backends/cpu/rows.h>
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

template <class T, bool kLog>
void forward_row(const T* x, T* y, int64_t length) {
  constexpr T kNothing = -std::numeric_limits<T>::infinity();
  Pack<T> greatest = kNothing;
  for_each_pack<T>(
      length, [&](int64_t i, auto step) SHUNT_VECTOR { greatest = fast_max(greatest, step.load(x + i, kNothing)); });
  greatest = max_of_lanes(greatest);
  const Pack<T> total = sum_over<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    const Pack<T> power = exp(step.load(x + i, kNothing) - greatest);
    if constexpr (!kLog) step.store(power, y + i);
    return power;
  });
  const Pack<T> scale = kLog ? log(total) : 1 / total;
  for_each_pack<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    step.store(kLog ? step.load(x + i) - greatest - scale : step.load(y + i) * scale, y + i);
  });
}

template <class T, bool kLog>
void backward_row(const T* grad, const T* y, T* result, int64_t length) {
  const Pack<T> total = sum_over<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    return kLog ? step.load(grad + i) : step.load(grad + i) * step.load(y + i);
  });
  for_each_pack<T>(length, [&](int64_t i, auto step) SHUNT_VECTOR {
    const Pack<T> g = step.load(grad + i);
    step.store(kLog ? g - (exp(step.load(y + i)) * total) : step.load(y + i) * (g - total), result + i);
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
