#include <cmath>

#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

struct Network {
  Tensor weight = randn({70, 9}).requires_grad_();
  Tensor bias = randn({70}).requires_grad_();
  Tensor unused = randn({2}).requires_grad_();
};

void train_step(const Network& network, const optim::Optimizer& optimizer) {
  optimizer.zero_grad();
  dropout(linear(randn({4, 9}), network.weight, network.bias), 0.3, true).square().mean().backward();
  optimizer.step();
}

// After three steps on x^2 from 1.
template <class Optimizer, class Options>
double descend(const Options& options) {
  const Tensor x = ones({}, kDouble).requires_grad_();
  const Optimizer optimizer(std::vector{x, x}, options);
  for (int i = 0; i < 3; ++i) {
    optimizer.zero_grad();
    x.square().backward();
    optimizer.step();
  }
  return x.item<double>();
}

}  // namespace

TEST_CASE("the optimisers follow their formulas", "[models]") {
  double plain = 1;
  double velocity = 0;
  double adam = 1;
  double mean = 0;
  double square = 0;
  for (int step = 1; step <= 3; ++step) {
    velocity = (0.9 * velocity) + (2.5 * plain);
    plain -= 0.1 * ((2.5 * plain) + (0.9 * velocity));
    mean = (0.9 * mean) + (0.1 * 2 * adam);
    square = (0.999 * square) + (0.001 * 4 * adam * adam);
    adam = (adam * (1 - 1e-3)) -
           (0.1 * mean / (1 - std::pow(0.9, step)) / (std::sqrt(square / (1 - std::pow(0.999, step))) + 1e-8));
  }
  CHECK(std::abs(descend<optim::SGD>(optim::SGDOptions{.lr = 0.1}) - 0.512) < 1e-12);
  CHECK(std::abs(descend<optim::SGD>(optim::SGDOptions{0.1, 0.9, 0.5, true}) - plain) < 1e-12);
  CHECK(std::abs(descend<optim::AdamW>(optim::AdamWOptions{.lr = 0.1}) - adam) < 1e-12);
  CHECK_REFUSED(optim::AdamW(Network(), {.beta1 = 1}), "beta1 must be at least 0 and below 1");
  CHECK_REFUSED(optim::SGD(std::vector{Network().weight * 2}), "leaves");
}

TEST_CASE("a run that is resumed from a checkpoint continues bit for bit", "[models]") {
  const Scratch scratch;
  const auto path = scratch.path() / "run.safetensors";
  const Network first;
  const optim::AdamW original(first);
  for (int step = 0; step < 6; ++step) {
    if (step == 2) original.set_lr(0.05);
    if (step == 3) save_checkpoint(path, {numbered("model", first), original.state()}, {{"step", "3"}});
    train_step(first, original);
  }
  const Network second;
  const Tensor untouched = second.weight.detach().clone();
  CHECK_REFUSED(load_checkpoint(path, {numbered("model", second), optim::SGD(second, {.momentum = 0.5}).state()}),
                "'optimizer.momentum.0' is missing");
  CHECK(second.weight.equal(untouched));
  const optim::AdamW resumed(second);
  CHECK(load_checkpoint(path, {numbered("model", second), resumed.state()}).at("step") == "3");
  for (int step = 3; step < 6; ++step) train_step(second, resumed);
  CHECK((second.weight.equal(first.weight) && second.bias.equal(first.bias)));
}

TEST_CASE("a compiled step may call an optimiser, whose rate still changes", "[models]") {
  const auto weight_after = [](bool compiled) {
    manual_seed(1);
    const Network network;
    const optim::AdamW optimizer(network);
    const auto eager = [&] { train_step(network, optimizer); };
    const std::function<void()> step = compiled ? std::function<void()>(compile(eager)) : eager;
    for (int i = 1; i < 5; ++i) {
      optimizer.set_lr(0.1 / i);
      step();
    }
    return network.weight.detach();
  };
  CHECK_CLOSE(weight_after(true), weight_after(false));
}

}  // namespace shunt
