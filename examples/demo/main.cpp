// Shows the route of one call through the dispatcher, and then trains a multilayer perceptron.
#include <iostream>

#include <shunt/dispatcher/trace.h>
#include <shunt/shunt.h>

#include "training.h"

namespace {

using shunt::Tensor;

void show_route(shunt::Device device) {
  const Tensor weights = shunt::ones({2, 3}, device).requires_grad_();
  const Tensor x = shunt::arange(6.0, device).view({2, 3}).clone();
  const shunt::FunctionalizeGuard functionalize;
  std::cout << "The route of x.mul_(weights), with gradients and functionalization on:\n\n" << std::flush;
  shunt::set_tracing(true);
  x.mul_(weights);
  shunt::set_tracing(false);
}

Classifier make_perceptron(shunt::Device device) {
  show_route(device);
  std::cout << "\nTraining a 784-256-10 perceptron on Fashion-MNIST:\n\n" << std::flush;
  const Tensor hidden = random_weights({256, 784}, device);
  const Tensor hidden_bias = shunt::zeros({256}, shunt::requires_grad().device(device));
  const Tensor output = random_weights({10, 256}, device);
  const Tensor output_bias = shunt::zeros({10}, shunt::requires_grad().device(device));
  return {{hidden, hidden_bias, output, output_bias}, [=](const Tensor& pixels) {
            return shunt::linear(shunt::linear(pixels, hidden, hidden_bias).relu(), output, output_bias);
          }};
}

}  // namespace

int main(int argc, char** argv) { return train_from_command_line(argc, argv, 4, make_perceptron); }
