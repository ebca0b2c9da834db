// The Functionalize layer's kernels. Views need none of their own: taking one touches no data.
#pragma once

#include <shunt/dispatcher/registration.h>

namespace shunt::functionalization {

// For an in-place or `out` form: runs the operator that it was derived from, and writes the results.
// `check` refuses what eager would for the layout and aliasing of the user's tensors, and resizes an empty `out`.
Implementation through_origin(Implementation check);

// The fallback, for every other operator.
Registration register_functionalize();

}  // namespace shunt::functionalization
