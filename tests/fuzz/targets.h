// The parsers, as a fuzzer calls them. Whatever the input, each must return, or throw an Error or std::bad_alloc.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace shunt::fuzz {

struct Target {
  void (*read)(const std::string& input);
  std::vector<std::string> (*seeds)();
};

const std::map<std::string, Target>& targets();

// With little memory, and no work on large tensors. Tells whether the input was taken.
bool try_input(const Target& target, const std::string& input);

}  // namespace shunt::fuzz
