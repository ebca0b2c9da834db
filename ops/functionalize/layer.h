// The Functionalize layer's kernels. Views need none of their own: taking one touches no data.
#pragma once

#include <shunt/dispatcher/registration.h>

namespace shunt::functionalization {

// For an in-place or `out` form: runs the operator that it was derived from, and writes the results.
void through_origin(Call call, Arguments arguments, Results results);

// The fallback, for every other operator.
Registration register_functionalize();

}  // namespace shunt::functionalization
