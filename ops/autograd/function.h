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
// several; an undefined one means none. The struct's Tensor and std::vector<Tensor> members are checked for changes.
#pragma once

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/pfr/core.hpp>

#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/core/tensor.h>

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

namespace detail {

// The tensors in a value, which may be a vector, a tuple or a plain struct of them among other things.
template <class T>
void find_tensors(T& value, std::vector<Tensor*>& found) {
  if constexpr (std::is_same_v<T, Tensor>) {
    found.push_back(&value);
  } else if constexpr (std::is_same_v<T, std::vector<Tensor>>) {
    for (Tensor& item : value) found.push_back(&item);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](auto&... items) { (find_tensors(items, found), ...); }, value);
  } else if constexpr (std::is_aggregate_v<T> && std::is_class_v<T>) {
    boost::pfr::for_each_field(value, [&](auto& field) { find_tensors(field, found); });
  }
}

template <class T>
std::vector<Tensor*> tensors_in(T& value) {
  std::vector<Tensor*> found;
  find_tensors(value, found);
  return found;
}

template <class T>
std::vector<Tensor> take_tensors(T&& value) {
  std::vector<Tensor> taken;
  for (Tensor* tensor : tensors_in(value)) taken.push_back(std::move(*tensor));
  return taken;
}

}  // namespace detail

template <class Function, class... Arguments>
auto apply(const Arguments&... arguments) {
  const FunctionCall call(detail::take_tensors(std::tuple<std::decay_t<const Arguments>...>(arguments...)));
  auto [results, state] = [&] {
    const NoGradGuard no_grad;
    return Function::forward(arguments...);
  }();
  const std::vector<Tensor> saved = detail::take_tensors(state);
  using Results = decltype(results);
  call.record(detail::tensors_in(results), saved,
              [emptied = std::move(state)](TensorList tensors, TensorList gradients) {
                auto restored = emptied;
                Results given;
                for (auto next = tensors.begin(); Tensor * tensor : detail::tensors_in(restored)) *tensor = *next++;
                for (auto next = gradients.begin(); Tensor * tensor : detail::tensors_in(given)) *tensor = *next++;
                if constexpr (std::is_same_v<Results, Tensor>) {
                  return detail::take_tensors(Function::backward(restored, given));
                } else {
                  return detail::take_tensors(
                      std::apply([&](const auto&... each) { return Function::backward(restored, each...); }, given));
                }
              });
  return Results(std::move(results));
}

}  // namespace shunt::autograd
