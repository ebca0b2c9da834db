// Where a graph cannot do what eager does, a compiled function refuses. It is never silently different.
#include <shunt/graph/interpreter.h>
#include <shunt/ops/autograd/function.h>

#include "testing.h"

namespace shunt {
namespace {

Tensor leaf(IntArrayRef sizes) { return randn(sizes).requires_grad_(); }

Tensor negated(const Tensor& gradient) { return -gradient; }

// Runs its forward pass again during backward, and lets that reach a weight.
struct Checkpointed {
  static inline Tensor weight;
  struct Saved {
    Tensor x;
  };
  static std::pair<Tensor, Saved> forward(const Tensor& x) { return {(x * weight).sin(), {x}}; }
  static Tensor backward(const Saved& saved, const Tensor& grad) {
    const AutoGradMode on(true);
    const Tensor x = saved.x.detach().requires_grad_();
    (x * weight).sin().backward(grad);
    return x.grad();
  }
};

}  // namespace

TEST_CASE("a hook that would outlive the trace is refused", "[compile]") {
  const auto hooking = [](auto pick, auto finish) {
    return compile([=](const Tensor& x) {
      const Tensor hooked = pick(x);
      hooked.register_hook(negated);
      return finish(hooked);
    });
  };
  const auto same = [](const Tensor& x) { return x; };
  const auto slice = [](const Tensor& x) { return x.sin().narrow(0, 0, 2); };
  const Tensor x = leaf({4});
  CHECK_REFUSED(hooking(same, same)(x), "hook on a tensor from outside");
  CHECK_REFUSED(hooking(slice, same)(x), "has a hook");
  CHECK_REFUSED(hooking(slice, [](const Tensor& view) { return view[0]; })(x), "has a hook");
  CHECK_REFUSED(hooking([](const Tensor& y) { return y.reshape({2, 2}); }, same)(x), "has a hook");
  hooking(slice, [](const Tensor& view) { return view.clone(); })(x).sum().backward();
  CHECK_CLOSE(x.grad().narrow(0, 0, 2), -x.detach().cos().narrow(0, 0, 2));
}

TEST_CASE("an empty `out` is resized if the function made it, and refused if it is an input", "[compile]") {
  const auto negated_into = [](const Tensor& x, Tensor out) { return neg_out(out, x) * 2; };
  const auto own = compile([&](const Tensor& x) { return negated_into(x, empty({0})); });
  for (const Tensor& x : {counting({2, 2}), ones({2, 2})}) CHECK_CLOSE(own(x), x * -2);
  CHECK_REFUSED(compile(negated_into)(ones({2}), empty({0})), "cannot resize an input");
}

TEST_CASE("the gradient of a returned view is shown only if it is whole", "[compile]") {
  const auto f = compile([](const Tensor& x) {
    const Tensor feeding = x.sin().narrow(0, 0, 2);
    return std::vector{feeding, feeding.cos(), x.narrow(0, 1, 2)};
  });
  const std::vector<Tensor> results = f(leaf({4}));
  const Tensor total = (results[0] + results[1] + results[2]).sum();
  CHECK_REFUSED(autograd::grad(total, results[0]), "does not show the gradient");
  CHECK_REFUSED(results[0].register_hook(negated), "does not show the gradient");
  CHECK_CLOSE(autograd::grad(total, results[2])[0], ones({2}));
}

TEST_CASE("a derivative that touches an outside gradient is refused", "[compile]") {
  Checkpointed::weight = leaf({2});
  const auto checkpointed = compile([](const Tensor& x) { return autograd::apply<Checkpointed>(x).sum(); });
  CHECK_REFUSED(checkpointed(leaf({2})).backward(), "grad() of a tensor from outside");
  const auto setting = compile([](const Tensor& x) {
    const Tensor y = x * 2;
    y.register_hook([](const Tensor& gradient) { return Checkpointed::weight.mutable_grad() = gradient; });
    return y.sum();
  });
  CHECK_REFUSED(setting(leaf({2})).backward(), "grad() of a tensor from outside");
  Checkpointed::weight = {};
}

TEST_CASE("a tensor that needs gradients only inside the function gets them", "[compile]") {
  const Tensor w = ones({2});
  const auto thawing = compile([&](const Tensor& x) {
    w.requires_grad_();
    (w * x).sum().backward();
    w.requires_grad_(false);
  });
  for (int i = 0; i < 3; ++i) thawing(counting({2}));
  CHECK_CLOSE(w.grad(), counting({2}) * 3);
  CHECK(!w.requires_grad());

  const auto making = compile([](const Tensor& x) {
    const Tensor own = tensor({1.F, 2.F}, requires_grad());
    (own * x).sum().backward();
    return own.grad();
  });
  for (int i = 0; i < 3; ++i) CHECK_CLOSE(making(counting({2})), counting({2}));
  CHECK(making.traces() == 1);
}

TEST_CASE("state that the function makes and keeps is refused", "[compile]") {
  Tensor moment;
  const auto lazily = compile([&](const Tensor& x) {
    if (!moment.defined()) moment = zeros_like(x);
    return moment.add_(x) * 1;
  });
  CHECK_REFUSED(lazily(ones({2})), "cannot keep f32[2]");
  moment = zeros({2});
  CHECK_REFUSED(compile([&](const Tensor& x) { moment = moment + x; })(ones({2})), "cannot keep f32[2]");
}

TEST_CASE("new gradients and histories reach the inputs as in eager", "[compile]") {
  const auto step = compile([](const Tensor& x) { (x * x).sum().backward(); });
  step(leaf({2, 3}));
  const Tensor transposed = randn({3, 2}).t().requires_grad_();
  step(transposed);
  CHECK(transposed.grad().strides() == transposed.strides());

  const Tensor w = leaf({2});
  const auto siblings = compile([&](const Tensor& top, const Tensor& bottom) { return top.add_(w), bottom * 2; });
  const Tensor base = zeros({2, 2});
  CHECK(siblings(base[0], base[1]).requires_grad());

  const Tensor untracked = [&] { return NoGradGuard(), w.narrow(0, 0, 1); }();
  const auto writing = compile([](const Tensor& x) { x.add_(1); });
  writing(zeros({1}));
  CHECK_REFUSED(writing(untracked), "a view of a leaf");
}

TEST_CASE("a saved program draws the first random numbers of seed 0", "[compile]") {
  const auto f = [](const Tensor& x) { return dropout(x, 0.5, true) + randint(9, {6}); };
  const Capture graphs = compile(f).capture(ones({6}));
  std::string name;
  const Value saved =
      run_program(parse_program(to_program(graphs.forward, graphs.inputs), name), {}).outputs.at("out0");
  manual_seed(0);
  CHECK_CLOSE(saved.to<Tensor>(), f(ones({6})));
}

}  // namespace shunt
