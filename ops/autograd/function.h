// Functions with a hand-written derivative, whose saved state is a plain struct.
//
//   struct Cube {
//     struct Saved { Tensor x; };
//     static std::pair<Tensor, Saved> forward(const Tensor& x) { return {x * x * x, {x}}; }
//     static Tensor backward(const Saved& saved, const Tensor& grad) { return 3 * saved.x * saved.x * grad; }
//   };
//   Tensor y = autograd::apply<Cube>(x);
//
// `forward` gives a Tensor or a tuple of them, and runs without recording. It must not write to its arguments.
// `backward` takes a gradient for each result, and gives one for each Tensor argument, in a tuple if there are
// several; an undefined one means none. The tensors in the struct are checked for changes.
#pragma once

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/core/leaves.h>

namespace shunt::autograd {

using FunctionBackward = std::function<std::vector<Tensor>(TensorList saved, TensorList gradients)>;

// The inputs of a function, from before it runs until its results get their history.
class FunctionCall {
 public:
  explicit FunctionCall(std::vector<Tensor> inputs);
  void record(const std::vector<Tensor*>& results, TensorList saved, FunctionBackward backward) const;

 private:
  std::vector<Tensor> inputs_;
  std::vector<std::uint32_t> versions_;
};

template <class Function, class... Arguments>
auto apply(const Arguments&... arguments) {
  std::vector<Tensor> inputs;
  (for_each_tensor_in(arguments, [&](const Tensor& tensor) { inputs.push_back(tensor); }), ...);
  const FunctionCall call(std::move(inputs));
  auto [results, state] = [&] {
    const NoGradGuard no_grad;
    return Function::forward(arguments...);
  }();
  const std::vector<Tensor> saved = take_tensors(state);
  using Results = decltype(results);
  std::vector<Tensor*> places;
  for_each_tensor_in(results, [&](Tensor& result) { places.push_back(&result); });
  call.record(places, saved, [emptied = std::move(state)](TensorList tensors, TensorList gradients) {
    auto restored = emptied;
    Results given;
    put_tensors(restored, tensors);
    put_tensors(given, gradients);
    if constexpr (std::is_same_v<Results, Tensor>) {
      return take_tensors(Function::backward(restored, given));
    } else {
      return take_tensors(
          std::apply([&](const auto&... each) { return Function::backward(restored, each...); }, given));
    }
  });
  return Results(std::move(results));
}

}  // namespace shunt::autograd
