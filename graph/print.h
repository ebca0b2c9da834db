// A graph as text, as a drawing and as a program.
#pragma once

#include <string>

#include <shunt/graph/graph.h>

namespace shunt {

// A line for each input, constant and call, and one for the outputs.
std::string to_string(const Graph& graph);

// In Graphviz's DOT language. `title` labels the drawing.
std::string to_dot(const Graph& graph, std::string_view title = "");

// In JSON, for `shunt run`, with these values as its inputs. Its outputs are named out0, out1 and so on.
std::string to_program(const Graph& graph, TensorList inputs);

}  // namespace shunt
