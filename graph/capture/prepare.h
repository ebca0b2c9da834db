// From a traced graph to what runs it.
#pragma once

#include <shunt/graph/compiler.h>

namespace shunt::capture {

// The same computation without composites.
Graph lower_to_primitives(const Graph& graph);

// Leaves the graph as its backend's compiler gets it.
Executable prepare(Graph& graph);

}  // namespace shunt::capture
