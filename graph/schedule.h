// A graph laid out for inputs of certain strides. Views are windows on buffers and cost nothing, scatters are writes,
// results take over buffers that are done with, and each step has its kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <shunt/graph/graph.h>
#include <shunt/ops/records/fill.h>

namespace shunt {

struct Schedule {
  // Of a window. The first are the graph's tensors.
  using Id = Graph::Id;

  struct Buffer {
    enum class From : std::uint8_t { Input, Constant, Allocation, Kernel };

    From from;
    Device device;
    std::size_t bytes;
  };

  // Its offset counts from the buffer's start, which for an input is its first element.
  struct Window {
    TensorSpec spec;
    std::size_t buffer = 0;
  };

  struct Step {
    Graph::Node node;          // Its ids are those of windows. A backend's own step has no operator.
    std::optional<Call> call;  // For a kernel that makes its own results.
    BoxedFill fill;            // For any other.
  };

  // The graph's backend has strides.
  Schedule(const Graph& graph, TensorList inputs);

  // For each buffer, the last step that touches it, or the number of steps if it is seen afterwards.
  std::vector<std::size_t> last_uses() const;

  std::vector<Buffer> buffers;  // The first are the inputs', and then come the constants'.
  std::vector<Window> windows;
  std::vector<Step> steps;
  std::vector<Id> outputs;
};

}  // namespace shunt
