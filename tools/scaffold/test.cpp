// Takes a gradient on the backend and on the CPU. The argument is the plug-in's path.
#include <filesystem>
#include <iostream>

#include <shunt/ops/check/compare.h>
#include <shunt/ops/fallback/cpu_fallback.h>
#include <shunt/shunt.h>

namespace {

shunt::Tensor gradient_on(shunt::Device device) {
  shunt::manual_seed(0);
  const shunt::Tensor weights = shunt::randn({8, 4}, device).requires_grad_();
  shunt::randn({5, 8}, device).mm(weights).tanh().sum().backward();
  return weights.grad().cpu();
}

}  // namespace

int main(int argc, char** argv) try {
  shunt::load_plugin(std::filesystem::absolute(argc > 1 ? argv[1] : "build/libscaffold.so"));
  const auto problem = shunt::difference(gradient_on("scaffold"), gradient_on("cpu"));
  std::cout << problem.value_or("The gradients agree.") << '\n' << to_string(shunt::fallback_report());
  return problem ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
