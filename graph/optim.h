// Optimisers, with the arithmetic and the defaults of torch.optim.
//
//   optim::AdamW optimizer(weights, {.lr = 3e-4});
//   loss(weights).backward();
//   optimizer.step();
#pragma once

#include <functional>
#include <vector>

#include <shunt/graph/models/named_tensors.h>

namespace shunt::optim {

// All its state exists from the start and changes in place, so a compiled function may call it.
class Optimizer {
 public:
  // Updates each parameter that has a gradient.
  void step() const { step_(); }
  // Drops the gradients.
  void zero_grad() const;
  void set_lr(double lr) const;

  // The live tensors, the learning rate among them, named "optimizer.*". `copy_by_name` restores them.
  const NamedTensors& state() const { return state_; }

 protected:
  // A tensor that is there twice counts once.
  Optimizer(TensorList parameters, double lr);

  // Zeros like each parameter or, with `counter`, one number for each.
  std::vector<Tensor> add_state(std::string_view name, bool counter = false);
  // `update` gets a parameter's number and the learning rate, and runs compiled.
  void set_update(std::function<void(std::size_t, const Tensor&)> update);

  std::vector<Tensor> parameters_;

 private:
  Tensor lr_;
  NamedTensors state_;
  std::function<void()> step_;
};

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

// `parameters` is a list, a map or a plain struct of tensors, nested in any way.
class SGD : public Optimizer {
 public:
  SGD(const std::vector<Tensor>& parameters, SGDOptions options = {});
  template <class Parameters>
  SGD(const Parameters& parameters, SGDOptions options = {}) : SGD(tensors_in(parameters), options) {}
};

struct AdamWOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 1e-2;
};

class AdamW : public Optimizer {
 public:
  AdamW(const std::vector<Tensor>& parameters, AdamWOptions options = {});
  template <class Parameters>
  AdamW(const Parameters& parameters, AdamWOptions options = {}) : AdamW(tensors_in(parameters), options) {}
};

}  // namespace shunt::optim
