// A training loop for a classifier of pictures, with a progress bar.
#pragma once

#include <functional>
#include <vector>

#include "fashion_mnist.h"

struct Classifier {
  std::vector<shunt::Tensor> parameters;
  std::function<shunt::Tensor(const shunt::Tensor& pixels)> scores;
};

// A layer's weights, scaled for the number of inputs that each output has.
shunt::Tensor random_weights(shunt::IntArrayRef sizes, shunt::Device device);

// Reads --data, --epochs and --backend, trains, and prints "test accuracy: ..." last. Gives the exit status.
int train_from_command_line(int argc, char** argv, int epochs, const std::function<Classifier(shunt::Device)>& make);
