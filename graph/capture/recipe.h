// How a call's results are made from its inputs and the graph's outputs, so that they share storage and history as
// eager's do. The graph gives one tensor for each new storage; every view is taken again, on the real tensors.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include <shunt/graph/capture/tracer.h>

namespace shunt::capture {

class Recipe {
 public:
  Recipe() = default;
  // It notes on the tracer's tape each layout that it counts on.
  Recipe(Tracer& tracer, TensorList results);

  // `node` becomes the history of what is `differentiated`, in that order.
  std::vector<Tensor> follow(TensorList inputs, TensorList outputs, autograd::Node* node) const;
  // Whether a result is, or may be a view of, that input.
  bool aliases(std::size_t input) const { return aliased_.contains(input); }

  std::vector<Tensor> roots;           // The traced windows that `outputs` are to be like.
  std::vector<Tensor> differentiated;  // The traced tensors that need history from the backward graph.

 private:
  class Writer;

  struct Ingredients {
    TensorList inputs;
    TensorList outputs;
    autograd::Node* node;
    pool::Vector<Tensor> made;
  };

  std::vector<std::function<Tensor(const Ingredients&)>> steps_;
  std::vector<std::size_t> results_;
  std::set<std::size_t> aliased_;
};

}  // namespace shunt::capture
