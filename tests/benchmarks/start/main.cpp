// Adds two tensors, and prints the most memory that the process has held, in KiB. Built against either library.
#include <fstream>
#include <iostream>
#include <string>

#ifdef PEER
#include <ATen/ATen.h>
namespace lib = at;
#else
#include <shunt/ops/add.h>
#include <shunt/ops/ones.h>
namespace lib = shunt;
#endif

int main() try {
  if (lib::add(lib::ones({4}), lib::ones({4})).data_ptr<float>()[0] != 2) return 1;
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  std::cout << word << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
