// Making a graph smaller.
#pragma once

#include <shunt/graph/graph.h>

namespace shunt {

// Folds small constants, merges calls that are the same, and drops those whose results nobody reads. No two outputs
// come to be one tensor, and none a constant.
Graph simplify(Graph graph);

}  // namespace shunt
