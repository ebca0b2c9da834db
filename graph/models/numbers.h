// The calls in an exported program that are no operators: sizes, Python's arithmetic on them, and assertions. Internal.
#pragma once

#include <string_view>

#include <shunt/dispatcher/value.h>

namespace shunt::exported {

using NumberFunction = Value (*)(const Values& arguments);

// By a name such as "_operator.mul" or "sym_size.int". Null if there is none.
NumberFunction find_number_function(std::string_view name);

}  // namespace shunt::exported
