// The negative log likelihood, and the gradient of cross entropy in one pass.
#include <shunt/backends/cuda/kernels/reduce.cuh>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/reduction.h>
#include <shunt/ops/shapes/losses.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

using Optional = std::optional<Tensor>;

template <class T>
struct Targets {
  Targets(Launcher& launcher, const Tensor& scores, const Tensor& target, const Optional& weight, int64_t ignore_index)
      : labels(launcher.read<int64_t>(target)),
        weights(launcher.read<T>(weight)),
        classes(scores.size(-1)),
        ignored(ignore_index),
        alarm(launcher.alarm("target {} is {}, but there are {} classes")) {}

  // Negative for a row that does not count.
  __device__ int64_t label_of(int64_t row) const {
    const int64_t label = labels[row];
    if (label == ignored) return -1;
    if (label >= 0 && label < classes) return label;
    alarm.raise(row, label, classes);
    return -1;
  }
  __device__ Wide<T> weight_of(int64_t label) const { return weights != nullptr ? widen(weights[label]) : 1; }

  const int64_t* labels;
  const T* weights;
  int64_t classes;
  int64_t ignored;
  Alarm alarm;
};

// The sums of the losses and of the weights.
template <class T>
struct Losses : AddsTwoSums<double> {
  __device__ Total load(int64_t /*offset*/, int64_t /*line*/, int64_t row) const {
    const int64_t label = targets.label_of(row);
    const Wide<T> weight = label < 0 ? 0 : targets.weight_of(label);
    const Wide<T> loss = label < 0 ? 0 : -weight * widen(scores[(row * targets.classes) + label]);
    if (reduction == Reduction::None) result[row] = convert<T>(loss);
    return {loss, weight};
  }
  __device__ void store(int64_t /*offset*/, Total total) const {
    if (reduction != Reduction::None)
      *result = convert<T>(reduction == Reduction::Mean ? total.first / total.second : total.first);
    *total_weight = convert<T>(reduction == Reduction::None && batched ? 0 : total.second);
  }

  Targets<T> targets;
  const T* scores;
  int64_t reduction;
  bool batched;
  T* result;
  T* total_weight;
};

// By the scores of nll_loss or, with `log_p`, by those before the log_softmax.
template <class T>
struct Gradient {
  using W = Wide<T>;

  __device__ void operator()(const Team& team, const Share& share) const {
    if (!team.has_line) return;
    const int64_t label = targets.label_of(team.line);
    const W divisor = total_weight != nullptr ? widen(*total_weight) : 1;
    const W factor = label < 0 ? 0 : targets.weight_of(label) * widen(grad[team.line * grad_stride]) / divisor;
    share.for_each_batch([&](int64_t first) {
      const Batch<W> y = log_p != nullptr ? share.load(log_p, first) : Batch<W>{};
      share.store(result, first, [&](int k) {
        return (log_p != nullptr ? factor * ::exp(y[k]) : 0) - (share.index(first, k) == label ? factor : 0);
      });
    });
  }

  Targets<T> targets;
  const T* grad;
  int64_t grad_stride;
  const T* total_weight;  // Only for a mean.
  const T* log_p;
  T* result;
};

void differentiate(const Tensor& grad_output, const Optional& log_p, const Tensor& target, const Optional& weight,
                   int64_t reduction, int64_t ignore_index, const Tensor& total_weight, const Tensor& result) {
  Launcher launcher(result.device());
  visit_floating(result.dtype(), [&]<class T>() {
    for_each_line(launcher, {result.sizes(), -1},
                  Gradient<T>{{launcher, result, target, weight, ignore_index},
                              launcher.read<T>(grad_output),
                              grad_output.dim(),
                              reduction == Reduction::Mean ? launcher.read<T>(total_weight) : nullptr,
                              launcher.read<T>(log_p),
                              launcher.write<T>(result)});
  });
}

}  // namespace

void nll_loss_forward(const Tensor& self, const Tensor& target, const Optional& weight, int64_t reduction,
                      int64_t ignore_index, const Tensor& result, const Tensor& result1) {
  Launcher launcher(result.device());
  ReductionLayout rows;
  rows.reduced.add(target.numel(), {1});
  visit_floating(self.dtype(), [&]<class T>() {
    reduce(launcher, rows,
           Losses<T>{{},
                     {launcher, self, target, weight, ignore_index},
                     launcher.read<T>(self),
                     reduction,
                     self.dim() == 2,
                     launcher.write<T>(result),
                     launcher.write<T>(result1)});
  });
}

void nll_loss_backward(const Tensor& grad_output, const Tensor& /*self*/, const Tensor& target, const Optional& weight,
                       int64_t reduction, int64_t ignore_index, const Tensor& total_weight, const Tensor& result) {
  differentiate(grad_output, std::nullopt, target, weight, reduction, ignore_index, total_weight, result);
}

Tensor cross_entropy_backward(const Tensor& grad_output, const Tensor& log_p, const Tensor& target,
                              const Optional& weight, int64_t reduction, int64_t ignore_index,
                              const Tensor& total_weight) {
  Tensor result =
      allocate(nll_loss_backward_shape(grad_output, log_p, target, weight, reduction, total_weight), log_p.device());
  if (result.numel() > 0)
    differentiate(grad_output, log_p, target, weight, reduction, ignore_index, total_weight, result);
  return result;
}

}  // namespace shunt::cuda
