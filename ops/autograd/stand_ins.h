// While a function is traced, the real tensors that it holds have stand-ins without data. Operators get those from
// the StandIn layer, and the parts of autograd that are no operators get them from here.
#pragma once

#include <span>

#include <shunt/ops/core/tensor.h>

namespace shunt::autograd {

struct Edge;

class StandIns {
 public:
  // Null unless the layer is on.
  static StandIns* current() { return is_on(Layer::StandIn) ? innermost : nullptr; }

  // A stand-in is its own.
  virtual const Tensor& of(const Tensor& tensor) = 0;
  // The same, with a stand-in for the real one's `grad()` as its own.
  virtual const Tensor& with_gradient(const Tensor& tensor) = 0;
  // The function is about to differentiate. If nothing is `wanted`, gradients go to every leaf.
  virtual void before_backward(std::span<const Edge> roots, std::span<const Edge> wanted) = 0;

  static inline constinit thread_local StandIns* innermost = nullptr;

 protected:
  ~StandIns() = default;
};

inline const Tensor& stand_in(const Tensor& tensor) {
  StandIns* stand_ins = StandIns::current();
  return stand_ins != nullptr ? stand_ins->of(tensor) : tensor;
}

}  // namespace shunt::autograd
