// Property tests. RapidCheck draws the choices, from a fixed seed unless RC_PARAMS gives another, and shrinks a
// failure.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>

#include "testing.h"

namespace shunt {

// These work inside a property. `least` and `most` are both possible.
int64_t draw(int64_t least, int64_t most);
inline bool draw_bool() { return draw(0, 1) == 1; }
template <class T>
T draw_from(std::initializer_list<T> choices) {
  return choices.begin()[draw(0, std::ssize(choices) - 1)];
}
Sizes draw_sizes(int64_t most_rank, int64_t most_size, int64_t least_size = 1);
// The same elements, with the dimensions in any order in memory, and perhaps with gaps and an offset.
Tensor draw_layout(const Tensor& tensor);

// Fails the property.
void require(bool holds, const std::string& otherwise);
void require_close(const Tensor& found, const Tensor& expected, const std::string& context = "");

void check_property(int runs, const std::function<void()>& property);

}  // namespace shunt
