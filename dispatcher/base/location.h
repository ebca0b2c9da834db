// Where something was declared or registered: a place in C++ source, or a line of YAML.
#pragma once

#include <string>

#include <shunt/dispatcher/base/text.h>

namespace shunt {

struct Location {
  // As a default argument, this gives the caller's place.
  static constexpr Location current(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file = "";
  int line = 0;
};

inline std::string to_string(Location where) { return format("{}:{}", where.file, where.line); }

}  // namespace shunt
