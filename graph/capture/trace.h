// One trace of a function, and running it in the function's place.
#pragma once

#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <shunt/graph/capture/derivatives.h>
#include <shunt/graph/capture/recipe.h>
#include <shunt/graph/compile.h>
#include <shunt/graph/recent.h>

namespace shunt::capture {

// Thrown by a trace that finds that it took too little for granted.
struct Retrace {
  Exactness exactness;
  const char* reason;
};

class Trace {
 public:
  // How the new storages lie, for inputs of certain strides.
  struct Layouts {
    std::vector<Dims> strides;
    std::vector<Geometry> roots;
  };

  // What one call runs on.
  struct Binding {
    pool::Vector<Tensor> inputs;
    std::shared_ptr<const Layouts> layouts;  // Null for the traced ones.
  };

  Trace(const FlatCall& call, const FlatFunction& function, Exactness exactness);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  std::optional<Miss> bind(const FlatCall& call, Binding& binding) const;
  // For the call that was traced. It runs even if another thread has registered a kernel meanwhile.
  std::optional<Miss> bind_tensors(const FlatCall& call, Binding& binding) const;
  std::vector<Tensor> run(const Binding& binding) const;
  Capture describe(const Binding& binding) const;

  std::any results;                // The function's, with its tensors taken out.
  bool has_frozen_writes = false;  // Then so will a trace for other strides.

 private:
  std::vector<Tensor> trace_forward(const FlatCall& call, const FlatFunction& function);
  void find_effects(std::vector<Tensor>& returned);
  void check_reshapes() const;
  void check_layouts() const;
  void cut_out_forward(std::vector<Graph::Id> outputs, std::size_t nodes);

  std::shared_ptr<const Layouts> layouts_for(TensorList inputs) const;
  pool::Vector<Tensor> feeds_of(TensorList inputs) const;
  void settle_outputs(std::span<Tensor> outputs, TensorList feeds, const Layouts* layouts) const;
  void apply_effects(TensorList inputs, TensorList feeds, TensorList outputs, CompiledNode* node) const;

  pool::Vector<int64_t> key_;
  std::uint64_t generation_ = 0;  // From after tracing, which may itself register an operator's functional form.
  std::shared_ptr<Tracer> tracer_;
  Recipe recipe_;
  std::shared_ptr<Derivatives> derivatives_;
  // The graph's outputs are the recipe's roots, then the updates, then what is saved.
  Graph forward_;
  Executable executable_;
  std::vector<std::size_t> new_histories_;  // The inputs that were written to while gradients were recorded.
  std::vector<std::size_t> new_gradients_;  // Those whose `grad()` is replaced, by the last of the recipe's results.
  mutable Recent<Layouts> layouts_{8};
};

}  // namespace shunt::capture
