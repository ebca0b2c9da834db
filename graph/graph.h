// A pure computation as data: calls in order, each reading tensors that exist by then. Its tensors have no strides.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/core/random.h>
#include <shunt/ops/nested/handle.h>

namespace shunt {

struct Graph {
  // Tensors are numbered as they appear: inputs, constants and each call's results alike.
  using Id = std::uint32_t;

  struct Type {
    explicit Type(const TensorBase& tensor) : Type(tensor.spec(), tensor.device()) {}
    Type(const TensorSpec& spec, Device place) : sizes(spec.geometry.sizes), dtype(spec.dtype), device(place) {}
    TensorSpec contiguous() const { return {Geometry::contiguous(sizes), dtype}; }

    Dims sizes;
    ScalarType dtype;
    Device device;
  };

  // A nested tensor among its arguments or results counts as its buffer.
  struct Node {
    // The arguments with `tensor_of(id)` in each place, and `draws` as the positions of its random numbers.
    template <class TensorOf>
    Values bind(const TensorOf& tensor_of, std::span<const RandomPosition> draws = {}) const {
      Values bound;
      auto next = inputs.begin();
      for (const Value& argument : arguments) {
        bound.push_back(argument.map_tensors([&](const TensorBase& place) {
          return nested::with_dense(place, [&](const Tensor& /*buffer*/) { return tensor_of(*next++); });
        }));
      }
      if (!draws.empty()) place_draw(bound, draws);
      return bound;
    }
    void place_draw(std::span<Value> bound, std::span<const RandomPosition> draws) const;
    bool has_nested() const { return keys_of(arguments).has(Layer::NestedTensor); }
    // The dense tensors that a call gave, one for each of `results`.
    pool::Vector<Tensor> unpack(std::span<const Value> returned) const;
    // Whether it is a view's `_copy` form or `_reshape_copy`, for which an executor may give a view.
    bool may_view() const;
    // Whether all that it does is known to follow from its arguments. A user's kernel may keep state.
    bool is_repeatable() const;

    const Operator* op;
    Values arguments;        // Its tensors only hold places.
    std::vector<Id> inputs;  // What goes in those places, in order.
    std::vector<Id> results;
    std::optional<std::size_t> seed;  // The argument that is `kSeedOfEachRun`.
    // Where the components of each nested result lie, if there is any.
    std::vector<nested::Components::Shared> components;
  };

  // An output that the caller will copy to an input, so that it may as well be computed there.
  struct Update {
    std::size_t output;
    std::size_t input;
  };

  Id add_input(const Type& type);
  Id add_constant(const Tensor& value);
  // Gives the new node. `results` has a type for each tensor that the call returns, with lists flattened.
  Node& add_call(const Operator& op, Arguments arguments, std::vector<Id> operands, std::span<const Type> results);

  // What it takes to compute `wanted` from `given` and the constants, and in the range `effects` of the nodes
  // those that have no results.
  Graph part(std::span<const Id> given, std::span<const Id> wanted,
             std::pair<std::size_t, std::size_t> effects = {0, SIZE_MAX}) const;
  // The next positions in the stream of random numbers, for one run.
  std::vector<RandomPosition> draw() const;
  // The highest of its tensors'.
  Backend backend() const;

  std::vector<Type> tensors;
  std::vector<Id> inputs;
  std::vector<std::pair<Id, Tensor>> constants;
  std::vector<Node> nodes;
  std::vector<Id> outputs;
  std::vector<Update> updates;
  int64_t draws = 0;
};

// Runs each call as it stands, through the dispatcher and in the thread's modes.
std::vector<Tensor> interpret(const Graph& graph, TensorList inputs);

}  // namespace shunt
