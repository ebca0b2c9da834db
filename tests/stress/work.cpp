#include "work.h"

#include <shunt/shunt.h>

namespace shunt {
namespace {

Tensor loss_of(const Tensor& x, const Tensor& weight) {
  const Tensor hidden = x.mm(weight) + 1;
  hidden.t()[1].mul_(3);
  return layer_norm(hidden.tanh(), {4}).log_softmax(1).square().sum();
}

Tensor nested_loss_of(const Tensor& x, const Tensor& weight) {
  return linear(nested_tensor(x.split(3)), weight).softmax(1).square().sum();
}

template <class Loss>
Work differentiating(const Loss& loss, Device device = kCPU) {
  const Tensor x = arange(20, kFloat).view({5, 4}).sin().to(device);
  const Tensor weight = arange(16, kFloat).view({4, 4}).cos().to(device).requires_grad_();
  return [=] {
    const NoGradGuard outside;
    if (weight.grad().defined()) weight.grad().zero_();
    {
      const AutoGradMode inside(true);
      loss(x, weight).backward();
    }
    weight.add_(weight.grad(), 0);
    return weight.grad().cpu().clone();
  };
}

}  // namespace

Work work_on(Device device) { return differentiating(loss_of, device); }

std::map<std::string, Work> kinds_of_work() {
  const auto functionalized = [work = work_on(kCPU)] {
    // Clang leaks a value that is being returned when a destructor throws.
    Tensor gradient;
    functionalize([&] { gradient = work(); })();
    return gradient;
  };
  return {{"eager", work_on(kCPU)},
          {"functionalized", functionalized},
          {"compiled", differentiating(compile([](const Tensor& x, const Tensor& w) { return loss_of(x, w); }))},
          {"lazy", work_on(kLazy)},
          {"nested", differentiating(nested_loss_of)}};
}

}  // namespace shunt
