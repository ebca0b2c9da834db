// Trains a small convolutional network.
#include <shunt/shunt.h>

#include "training.h"

namespace {

using shunt::Tensor;

Classifier make_network(shunt::Device device) {
  const Tensor first = random_weights({16, 1, 3, 3}, device);
  const Tensor second = random_weights({32, 16, 3, 3}, device);
  const Tensor output = random_weights({10, 32 * 7 * 7}, device);
  const Tensor first_bias = shunt::zeros({16}, shunt::requires_grad().device(device));
  const Tensor second_bias = shunt::zeros({32}, shunt::requires_grad().device(device));
  const auto scores = [=](const Tensor& pixels) {
    Tensor x = pixels.view({-1, 1, 28, 28});
    x = shunt::max_pool2d(shunt::conv2d(x, first, first_bias, 1, 1), 2).relu();
    x = shunt::max_pool2d(shunt::conv2d(x, second, second_bias, 1, 1), 2).relu();
    return shunt::linear(x.flatten(1), output);
  };
  return {{first, first_bias, second, second_bias, output}, scores};
}

}  // namespace

int main(int argc, char** argv) { return train_from_command_line(argc, argv, 2, make_network); }
