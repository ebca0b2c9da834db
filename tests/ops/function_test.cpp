#include <shunt/ops/autograd/function.h>

#include "testing.h"

namespace shunt {
namespace {

struct ScaledCube {
  struct Saved {
    Tensor x;
    double factor;
  };
  static std::pair<Tensor, Saved> forward(const Tensor& x, double factor) { return {x * x * x * factor, {x, factor}}; }
  static Tensor backward(const Saved& saved, const Tensor& grad) { return 3 * saved.factor * saved.x * saved.x * grad; }
};

// It saves a result, and something computed on the way.
struct ExpAndProduct {
  struct Saved {
    std::vector<Tensor> kept;
  };
  using Results = std::tuple<Tensor, Tensor>;
  static std::pair<Results, Saved> forward(const Tensor& a, const Tensor& b) {
    const Tensor power = a.exp();
    return {{power, a * b}, {{power, a.clone(), b}}};
  }
  static Results backward(const Saved& saved, const Tensor& of_power, const Tensor& of_product) {
    return {(of_power * saved.kept[0]) + (of_product * saved.kept[2]), of_product * saved.kept[1]};
  }
};

struct Identity {
  struct Saved {};
  static std::pair<Tensor, Saved> forward(const Tensor& x, bool write) { return {write ? x.add_(1) : x, {}}; }
  static Tensor backward(const Saved& /*saved*/, const Tensor& grad) { return -grad; }
};

Tensor leaf() { return tensor({0.5, -1.5}, dtype(kDouble).requires_grad(true)); }

}  // namespace

TEST_CASE("a custom function that saves its argument has two derivatives", "[autograd]") {
  const auto cube = [](TensorList inputs) { return std::vector{autograd::apply<ScaledCube>(inputs[0], 2.0)}; };
  CHECK(error_of([&] { autograd::gradcheck(cube, leaf()); }) == "no error");
  CHECK(error_of([&] { autograd::gradgradcheck(cube, leaf()); }) == "no error");
  CHECK_FALSE(autograd::apply<ScaledCube>(ones({1}), 2.0).requires_grad());
}

TEST_CASE("a custom function may have several arguments and results", "[autograd]") {
  const auto both = [](TensorList inputs) {
    const auto [power, product] = autograd::apply<ExpAndProduct>(inputs[0], inputs[1]);
    return std::vector{power, product};
  };
  CHECK(error_of([&] { autograd::gradcheck(both, {leaf(), leaf()}); }) == "no error");
  CHECK_REFUSED(autograd::gradgradcheck(both, {leaf(), leaf()}), "neither an argument nor a result");
}

TEST_CASE("what a custom function saves is checked, and its arguments are safe", "[autograd]") {
  const Tensor x = leaf();
  const Tensor input = x.clone();
  const Tensor cube = autograd::apply<ScaledCube>(input, 1.0);
  input.zero_();
  CHECK_REFUSED(cube.sum().backward(), "changed in place");
  CHECK_REFUSED(autograd::apply<Identity>(input, true), "wrote to its tensor argument 0");
  autograd::apply<Identity>(x, false).sum().backward();
  CHECK(x.is_leaf());
  CHECK(elements_of(x.grad()) == Numbers{-1, -1});
}

TEST_CASE("a hook sees a tensor's whole gradient, may change it, and can be removed", "[autograd]") {
  const Tensor x = leaf();
  const Tensor y = x * 1;
  Numbers seen;
  y.register_hook([&](const Tensor& gradient) { seen = elements_of(gradient); });
  const unsigned doubling = x.register_hook([](const Tensor& gradient) { return gradient * 2; });
  (y + (y * 2)).sum().backward({}, true);
  CHECK(seen == Numbers{3, 3});
  CHECK(elements_of(x.grad()) == Numbers{6, 6});
  x.remove_hook(doubling);
  y.sum().backward({}, true);
  CHECK(elements_of(x.grad()) == Numbers{7, 7});
  y.register_hook([](const Tensor& gradient) { return gradient.sum(); });
  CHECK_REFUSED(y.sum().backward(), "a hook turned a gradient f64[2] into f64[]");
}

}  // namespace shunt
