// Whether a backend's kernel stays inside its tensors.
#pragma once

#include <optional>
#include <string>

#include <shunt/dispatcher/operator.h>

namespace shunt {

// Runs the device's own kernel, if it has one, with guard bytes before, between and after the elements of each
// argument and, for a fill, of each result. As floats the arguments' are NaN, so reading them shows too. The arguments
// and the results that they should give are on the CPU.
std::optional<std::string> problem_between_guards(const Operator& op, Arguments arguments, Arguments expected,
                                                  Device device);

}  // namespace shunt
