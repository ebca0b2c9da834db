// Prints the seconds that a model's fastest call takes, eagerly and compiled: time-model MODEL INPUTS THREADS
#include <algorithm>
#include <chrono>
#include <iostream>

#include <shunt/shunt.h>

namespace {

using Seconds = std::chrono::duration<double>;

template <class Function>
double fastest(const Function& function, const shunt::NamedTensors& inputs) {
  function(inputs);
  Seconds best = Seconds::max();
  for (Seconds spent{}; spent < Seconds(1);) {
    const auto start = std::chrono::steady_clock::now();
    function(inputs);
    const Seconds time = std::chrono::steady_clock::now() - start;
    best = std::min(best, time);
    spent += time;
  }
  return best.count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) shunt::fail("usage: time-model MODEL INPUTS THREADS");
  const shunt::Model model(argv[1]);
  const shunt::NamedTensors inputs = shunt::load_safetensors(argv[2]);
  shunt::set_num_threads(std::stoi(argv[3]));
  const shunt::InferenceMode inference;
  std::cout << fastest(model, inputs) << ' ' << fastest(shunt::compile(model), inputs) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
