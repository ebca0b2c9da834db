// The backend's compiler for captured graphs.
#pragma once

#include <shunt/graph/compiler.h>

namespace shunt::cuda {

// From its second run on, it replays a CUDA graph where that takes fewer launches.
Executable compile_graph(const shunt::Graph& graph);

}  // namespace shunt::cuda
