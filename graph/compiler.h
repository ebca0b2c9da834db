// The hook through which a backend takes whole graphs.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <shunt/dispatcher/registration.h>
#include <shunt/graph/graph.h>

namespace shunt {

// Takes the graph's inputs, with any strides, and gives its outputs. An output may be a view of an input or of
// another output, but of nothing that the executable keeps. Only an update's input may be written to, and only with
// its new value. Threads may call it at the same time.
using Executable = std::function<std::vector<Tensor>(TensorList inputs)>;

// What tracing makes of `reshape`, and of `contiguous` and the others that are a view for some strides only.
enum class Reshapes : std::uint8_t {
  Preserve,        // `_reshape_copy`. Where a write makes that unsound, it traces again as for `NeverPreserve`.
  PreserveOrFail,  // The same, but such a write is an error.
  NeverPreserve,   // The view or the copy that these strides give. The graph then serves these strides alone.
};

struct GraphCompiler {
  std::function<Executable(Graph graph)> compile;
  Reshapes reshapes = Reshapes::Preserve;
  // Composites fall apart, so a graph has only primitives and the `_copy` and `_scatter` forms of views.
  bool primitives_only = false;
};

// It serves in the place of any earlier one, for as long as the registration lasts.
Registration register_compiler(Backend backend, GraphCompiler compiler);

// Without a registered one, a backend gets the `Executor`, or `interpret` if it is functional.
GraphCompiler compiler_for(Backend backend);

}  // namespace shunt
