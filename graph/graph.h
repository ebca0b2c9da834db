// A pure computation as data: calls in order, each reading tensors that exist by then.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <shunt/dispatcher/operator.h>

namespace shunt {

struct Graph {
  // Tensors are numbered as they appear: inputs and each call's results alike.
  using Id = std::uint32_t;

  struct Node {
    const Operator* op;
    Values arguments;        // Its tensors only hold places.
    std::vector<Id> inputs;  // What goes in those places, in order.
    std::vector<Id> results;
  };

  Id add_input(const TensorSpec& spec);
  // Gives the new node. `results` has a spec for each tensor that the call returns, with lists flattened.
  const Node& add_call(const Operator& op, Arguments arguments, std::vector<Id> operands,
                       const std::vector<TensorSpec>& results);

  std::vector<TensorSpec> tensors;
  std::vector<Id> inputs;
  std::vector<Node> nodes;
  std::vector<Id> outputs;
};

// A line for each input and call, and one for the outputs.
std::string to_string(const Graph& graph);

}  // namespace shunt
