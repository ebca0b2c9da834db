// Derivatives as data, and the one kernel that records any operator from them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <shunt/dispatcher/registration.h>
#include <shunt/ops/core/tensor.h>

namespace shunt::autograd {

// What a formula can read.
struct FormulaInputs {
  template <class T>
  decltype(auto) argument(std::size_t index) const {
    return arguments[index].unchecked<T>();
  }
  const Tensor& result(std::size_t index) const { return results[index].unchecked<Tensor>(); }
  bool wants(std::size_t index) const { return (wanted >> index & 1U) != 0; }

  Arguments arguments;
  Arguments results;
  std::span<const Tensor> gradients;  // One for each result.
  std::uint32_t wanted;               // The arguments whose gradients are needed.
};

// All but the function are sets of arguments or of results, a bit for each.
struct Formula {
  std::uint32_t differentiates;
  std::uint32_t reads;         // Saved whole.
  std::uint32_t reads_shapes;  // Saved without their data.
  std::uint32_t reads_results;
  std::uint32_t reads_gradients;
  std::uint32_t needs_gradients;  // Those of them that are zeros where none has arrived.
  // Gives one value for each argument that it differentiates.
  void (*evaluate)(const FormulaInputs&, Results);
};

// An argument that is neither constant nor has a formula is an error when backward asks for its gradient.
struct Derivative {
  std::uint32_t constant = 0;  // The arguments that no result depends on, as far as gradients go.
  std::vector<Formula> formulas;
};

// Serves an operator and its in-place form.
Implementation recording_kernel(Derivative derivative);

// For `out` forms.
void refuse_gradients(Call call, Arguments arguments, Results results);

// The layer's fallback, for operators without a derivative.
Registration register_autograd();

}  // namespace shunt::autograd
