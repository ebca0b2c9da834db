#include <cmath>
#include <unordered_set>

#include <shunt/graph/compile.h>
#include <shunt/graph/optim.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/pow.h>
#include <shunt/ops/zeros.h>
#include <shunt/ops/zeros_like.h>

namespace shunt::optim {
namespace {

void check_option(std::string_view name, double value, double limit = INFINITY) {
  if (!(value >= 0 && value < limit))
    fail("the optimizer's {} must be at least 0 and below {}, but is {}", name, limit, value);
}

// The half types would round the moments and the small steps away.
ScalarType arithmetic_for(const Tensor& parameter) { return parameter.dtype() == kDouble ? kDouble : kFloat; }

}  // namespace

Optimizer::Optimizer(TensorList parameters, double lr) {
  std::unordered_set<const TensorImpl*> distinct;
  for (const Tensor& parameter : parameters) {
    if (!parameter.is_floating_point() || !parameter.is_leaf() || parameter.is_nested())
      fail("an optimizer's parameters must be dense floating leaves, but got {}; use detach().requires_grad_()",
           summary(parameter));
    if (distinct.insert(parameter.impl()).second) parameters_.push_back(parameter);
  }
  if (parameters_.empty()) fail("an optimizer needs at least one parameter");
  state_["optimizer.lr"] = lr_ = zeros({}, parameters_[0].options().dtype(kDouble));
  set_lr(lr);
}

void Optimizer::zero_grad() const {
  for (const Tensor& parameter : parameters_) {
    if (parameter.grad().defined()) parameter.mutable_grad() = {};
  }
}

void Optimizer::set_lr(double lr) const {
  check_option("lr", lr);
  lr_.fill_(lr);
}

std::vector<Tensor> Optimizer::add_state(std::string_view name, bool counter) {
  std::vector<Tensor> all;
  for (const Tensor& parameter : parameters_)
    all.push_back(counter ? zeros({}, parameter.options().dtype(kDouble))
                          : zeros_like(parameter, arithmetic_for(parameter)));
  state_.merge(numbered(format("optimizer.{}", name), all));
  return all;
}

void Optimizer::set_update(std::function<void(std::size_t, const Tensor&)> update) {
  step_ = compile([update = std::move(update), parameters = parameters_, lr = lr_] {
    const NoGradGuard no_grad;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].grad().defined()) update(i, lr.to(parameters[i].device()));
    }
  });
}

SGD::SGD(const std::vector<Tensor>& parameters, SGDOptions options) : Optimizer(parameters, options.lr) {
  check_option("momentum", options.momentum);
  check_option("weight_decay", options.weight_decay);
  const std::vector<Tensor> velocities = options.momentum > 0 ? add_state("momentum") : std::vector<Tensor>();
  set_update([options, velocities, all = parameters_](std::size_t i, const Tensor& lr) {
    const Tensor& parameter = all[i];
    Tensor direction = parameter.grad().to(arithmetic_for(parameter));
    if (options.weight_decay > 0) direction = direction.add(parameter, options.weight_decay);
    if (options.momentum > 0) {
      const Tensor& velocity = velocities[i].mul_(options.momentum).add_(direction);
      direction = options.nesterov ? direction.add(velocity, options.momentum) : velocity;
    }
    parameter.sub_(direction * lr.to(direction.dtype()));
  });
}

AdamW::AdamW(const std::vector<Tensor>& parameters, AdamWOptions options) : Optimizer(parameters, options.lr) {
  check_option("beta1", options.beta1, 1);
  check_option("beta2", options.beta2, 1);
  check_option("eps", options.eps);
  check_option("weight_decay", options.weight_decay);
  set_update([options, all = parameters_, means = add_state("mean"), squares = add_state("square"),
              steps = add_state("steps", true)](std::size_t i, const Tensor& lr) {
    const Tensor& parameter = all[i];
    const ScalarType dtype = arithmetic_for(parameter);
    const Tensor& step = steps[i].add_(1);
    const Tensor kept = (1 - (lr * options.weight_decay)).to(dtype);
    const Tensor length = (lr / (1 - pow(options.beta1, step))).to(dtype);
    const Tensor correction = (1 - pow(options.beta2, step)).rsqrt().to(dtype);
    const Tensor gradient = parameter.grad().to(dtype);
    const Tensor& mean = means[i].add_(gradient - means[i], 1 - options.beta1);
    const Tensor& square = squares[i].mul_(options.beta2).add_(gradient * gradient, 1 - options.beta2);
    parameter.copy_((parameter.to(dtype) * kept) - (length * mean / ((square.sqrt() * correction) + options.eps)));
  });
}

}  // namespace shunt::optim
