// The negative log likelihood. It touches one score in each row.
#include <shunt/backends/cpu/copies.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/reduction.h>

#include "operators_cpu.h"

namespace shunt {
namespace {

// Calls `visit(row, class, weight)` for each target that is not ignored.
template <class T, class Visit>
void for_each_target(const Tensor& target, const std::optional<Tensor>& weight, int64_t classes, int64_t ignore_index,
                     const Visit& visit) {
  const Tensor labels = cpu::contiguous_as(target, kLong);
  const Tensor weights = given(weight) ? cpu::contiguous_as(*weight, scalar_type_of<T>) : Tensor();
  const auto* label = labels.raw_data<int64_t>();
  for (int64_t row = 0; row < labels.numel(); ++row) {
    if (label[row] == ignore_index) continue;
    if (label[row] < 0 || label[row] >= classes)
      fail("target {} is {}, but there are {} classes", row, label[row], classes);
    visit(row, label[row], weights.defined() ? weights.raw_data<T>()[label[row]] : T{1});
  }
}

}  // namespace

void cpu::nll_loss_forward(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                           int64_t reduction, int64_t ignore_index, const Tensor& result, const Tensor& result1) {
  visit_floating_lanes(self.dtype(), [&]<class T>() {
    const int64_t row_stride = self.dim() == 2 ? self.stride(0) : 0;
    const int64_t classes = self.size(-1);
    const Staged each(result, scalar_type_of<T>);
    if (reduction == Reduction::None) fill_elements(each.tensor(), 0);
    double total = 0;
    double total_weight = 0;
    for_each_target<T>(target, weight, classes, ignore_index, [&](int64_t row, int64_t label, T factor) {
      const int64_t place = (row * row_stride) + (label * self.strides().back());
      const T loss = -factor * (is_half(self.dtype())
                                    ? Scalar::load(self.raw_data() + (place * sizeof(Half)), self.dtype()).to<T>()
                                    : self.raw_data<T>()[place]);
      if (reduction == Reduction::None) each.data<T>()[row] = loss;
      total += loss;
      total_weight += factor;
    });
    if (reduction != Reduction::None)
      *each.data<T>() = static_cast<T>(reduction == Reduction::Mean ? total / total_weight : total);
    each.finish();
    fill_elements(result1, reduction == Reduction::None && self.dim() == 2 ? 0 : total_weight);
  });
}

void cpu::nll_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                            const std::optional<Tensor>& weight, int64_t reduction, int64_t ignore_index,
                            const Tensor& total_weight, const Tensor& result) {
  visit_floating_lanes(self.dtype(), [&]<class T>() {
    const Tensor grad = contiguous_as(grad_output, scalar_type_of<T>);
    const T divisor = reduction == Reduction::Mean ? first_element(total_weight).to<T>() : 1;
    const int64_t classes = self.size(-1);
    fill_elements(result, 0);
    for_each_target<T>(target, weight, classes, ignore_index, [&](int64_t row, int64_t label, T factor) {
      const Scalar slope = -factor * grad.raw_data<T>()[grad.dim() == 0 ? 0 : row] / divisor;
      slope.store(result.raw_data() + (((row * classes) + label) * result.element_size()), result.dtype());
    });
  });
}

}  // namespace shunt
