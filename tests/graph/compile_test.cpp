// What a compiled function does with its arguments, its results and the tensors that it holds.
#include <thread>

#include <shunt/graph/compiler.h>
#include <shunt/graph/executor.h>
#include <shunt/ops/autograd/function.h>
#include <shunt/ops/check/compliance.h>
#include <shunt/ops/check/samples.h>
#include <shunt/ops/records/view.h>

#include "testing.h"

namespace shunt {
namespace {

using Tensors = std::vector<Tensor>;

Tensor leaf(IntArrayRef sizes) { return randn(sizes).requires_grad_(); }

struct Batch {
  Tensor x;
  std::optional<Tensor> mask;
  Tensors more;
  double scale;
};

struct Summary {
  Tensor total;
  std::pair<Tensor, int64_t> first;
};

struct Doubles {
  struct Saved {
    Tensor x;
  };
  static std::pair<Tensor, Saved> forward(const Tensor& x, const Tensor& y) { return {x * y, {x}}; }
  static std::tuple<Tensor, Tensor> backward(const Saved& saved, const Tensor& grad) {
    return {2 * grad, saved.x * grad};
  }
};

}  // namespace

TEST_CASE("arguments and results may be lists, optionals and plain structs", "[compile]") {
  const auto f = compile([](const Batch& batch, const std::string& how) {
    Tensor total = (batch.mask ? batch.x * *batch.mask : batch.x) * batch.scale;
    for (const Tensor& item : batch.more) total = how == "add" ? total + item : total - item;
    return Summary{total, {total[0], batch.x.size(0)}};
  });
  const Tensor x = counting({2});
  CHECK_CLOSE(f(Batch{x, {}, {x.clone()}, 2}, "add").total, x * 3);
  const Summary again = f(Batch{x + 1, {}, {x}, 2}, "add");
  CHECK_CLOSE(again.total, (x * 3) + 2);
  CHECK((again.first.first.is_alias_of(again.total) && again.first.second == 2 && f.traces() == 1));
  CHECK_CLOSE(f(Batch{x, {}, {x}, 2}, "sub").total, x);
  CHECK_CLOSE(f(Batch{x, {}, {x}, 3}, "add").total, x * 4);
  CHECK_CLOSE(f(Batch{x, x, {}, 3}, "add").total, x * x * 3);
  CHECK(f.traces() == 4);
  CHECK_CLOSE(compile([](TensorList all) { return cat(all); })(TensorList({x, x})), cat({x, x}));
}

TEST_CASE("a miss traces again, says why, and the oldest trace is forgotten", "[compile]") {
  const auto f = compile([](const Tensor& x) { return x.sin(); }, 2);
  f(ones({2}));
  f(ones({3}));
  CHECK(f.last_miss() == "tensor argument 0 has other sizes: it was f32[2], and is f32[3]");
  f(ones({2}));
  f(ones({2}, kDouble));
  CHECK_CONTAINS(f.last_miss(), "has another dtype");
  f(ones({2}));
  CHECK(f.traces() == 3);
  f(ones({3}));
  CHECK(f.traces() == 4);
  CHECK(f(leaf({3})).requires_grad());
  CHECK_CONTAINS(f.last_miss(), "needs gradients");
  const NoGradGuard no_grad;
  CHECK_FALSE(f(leaf({3})).requires_grad());
}

TEST_CASE("a kernel that is registered later is used", "[compile]") {
  const auto f = compile([](const Tensor& x) { return x.neg() * 2; });
  CHECK(f(ones({1})).item<int>() == -2);
  {
    const Registration other = override_kernel("neg", Backend::CPU, [](const Tensor& x) { return x * -5; });
    CHECK(f(ones({1})).item<int>() == -10);
  }
  CHECK(f(ones({1})).item<int>() == -2);
}

TEST_CASE("a preserved reshape serves any strides, and a write to it falls back", "[compile]") {
  const auto reads = compile([](const Tensor& x) { return Tensors{x.flatten() * 2, x.reshape(-1), x.contiguous()}; });
  for (const Tensor& x : {counting({2, 3}), counting({3, 2}).t(), counting({2, 6}).slice(1, 0, 6, 2)}) {
    const Tensors found = reads(x);
    CHECK_CLOSE(found[0], x.flatten() * 2);
    CHECK(found[1].is_alias_of(x) == x.reshape(-1).is_alias_of(x));
    CHECK(found[2].is_same(x) == x.is_contiguous());
  }
  CHECK(reads.traces() == 1);
  CHECK_CONTAINS(to_string(reads.capture(ones({2, 3})).forward), "_reshape_copy(%0, [6])");

  const auto writes = compile([](const Tensor& x) { x.reshape(-1).add_(1); });
  const Tensor plain = zeros({2, 3});
  const Tensor transposed = zeros({3, 2}).t();
  writes(plain);
  CHECK_CONTAINS(writes.last_miss(), "preserved reshape is written to");
  writes(transposed);
  CHECK((plain.sum().item<int>() == 6 && transposed.sum().item<int>() == 0 && writes.traces() == 3));
}

TEST_CASE("new strides give eager's layouts and eager's refusals", "[compile]") {
  const auto f = compile([](const Tensor& x) { return (x * 2).slice(1, 1); });
  f(ones({3, 4}));
  const Tensor x = ones({4, 3}).t();
  CHECK((f(x).geometry() == (x * 2).slice(1, 1).geometry() && f.traces() == 1));
  const auto views = compile([](const Tensor& y) { return (y * 2).view(-1) + 1; });
  views(ones({3, 4}));
  CHECK_REFUSED(views(x), "use reshape");
}

TEST_CASE("held tensors are live, and those that the function makes are fresh", "[compile]") {
  const Tensor w = leaf({3});
  const Tensor calls = zeros({});
  const auto f = compile([&](const Tensor& x) {
    calls.add_(1);
    return std::pair((x * w).sum(), tensor({1, 2}).mul_(2));
  });
  for (int i = 1; i <= 2; ++i) {
    const auto [total, made] = f(ones({3}));
    CHECK_CLOSE(total, w.sum());
    CHECK_CLOSE(made, tensor({2, 4}));
    made.zero_();
    total.backward();
    CHECK_CLOSE(w.grad(), full({3}, 1.0 * i));
    w.detach().mul_(3);
  }
  CHECK((calls.item<int>() == 2 && f.traces() == 1));
}

TEST_CASE("a whole training step, with its backward pass, can be compiled", "[compile]") {
  const Tensor x = randn({8, 4});
  const Tensors start{randn({5, 4}), randn({5})};
  const auto trained = [&](bool compiled) {
    const Tensors p{start[0].clone().requires_grad_(), start[1].clone().requires_grad_()};
    const Tensors statistics{zeros({5}), ones({5})};
    const auto step = [&](const Tensor& batch) {
      const Tensor y = batch_norm(linear(batch, p[0]), {}, p[1], statistics[0], statistics[1], true, 0.1, 1e-5, false);
      dropout(y, 0.3, true).tanh().square().sum().backward();
      const NoGradGuard no_grad;
      for (const Tensor& weight : p) weight.sub_(weight.grad(), 0.1);
      p[0].grad().mul_(0.5);
      p[1].mutable_grad() = {};
    };
    const auto fast = compile(step);
    manual_seed(5);
    for (int i = 0; i < 4; ++i) compiled ? fast(x + i) : step(x + i);
    CHECK((fast.traces() == (compiled ? 2 : 0) && !p[1].grad().defined()));
    return Tensors{p[0], p[1], p[0].grad(), statistics[0], statistics[1], rand({2})};
  };
  const Tensors expected = trained(false);
  const Tensors found = trained(true);
  for (std::size_t i = 0; i < found.size(); ++i) CHECK_CLOSE(found[i], expected[i]);
}

TEST_CASE("only the results that are differentiated have a backward pass", "[compile]") {
  const Tensor x = tensor({0.0, 4.0}).requires_grad_();
  const auto f = compile([](const Tensor& y) {
    const Tensor spoiled = y.exp();
    return Tensors{y * y, y.sqrt(), spoiled.add_(1)};
  });
  const Tensors results = f(x);
  results[0].sum().backward();
  CHECK_CLOSE(x.grad(), x * 2);  // No zero has met the root's infinite slope.
  CHECK(autograd::grad(results[1].sum(), x)[0][1].item<double>() == 0.25);
  CHECK_REFUSED(results[2].sum().backward(), "its result was changed in place");
}

TEST_CASE("what backward needs is watched, and is freed by it", "[compile]") {
  const Tensor x = leaf({3});
  const auto f = compile([](const Tensor& y) { return y.tanh(); });
  CHECK_REFUSED(f(x).mul_(2).sum().backward(), "was changed in place");
  const Tensor loss = f(x).sum();
  loss.backward({}, true);
  loss.backward();
  CHECK_REFUSED(loss.backward(), "retain_graph");
  CHECK_REFUSED(f(x).sum().backward({}, true, true), "no second derivative");
  const Tensors both = compile([](const Tensor& y) {
    const Tensor first = y * 2;
    return Tensors{first, first.sin().sum()};
  })(x);
  CHECK_REFUSED(autograd::grad(both[1], both[0]), "computed other results from this one");
}

TEST_CASE("custom functions, hooks and other compiled functions are traced through", "[compile]") {
  const Tensor w = leaf({2});
  const auto inner = compile([](const Tensor& y) { return y.sin(); });
  const auto plain = [&](const Tensor& y) {
    const Tensor product = autograd::apply<Doubles>(w, inner(y));
    product.register_hook([](const Tensor& grad) { return grad * 3; });
    return product.sum();
  };
  const Tensor x = leaf({2});
  const Tensors found = autograd::grad(compile(plain)(x), {x, w});
  CHECK(inner.traces() == 0);
  const Tensors expected = autograd::grad(plain(x), {x, w});
  CHECK_CLOSE(found[0], expected[0]);
  CHECK_CLOSE(found[1], expected[1]);
}

TEST_CASE("what a graph cannot hold is a clear error", "[compile]") {
  const Tensor x = ones({2});
  CHECK_REFUSED(compile([](const Tensor& y) { return y.sum().item<int>(); })(x),
                "cannot be read while a function is traced");
  CHECK_REFUSED(compile([&] { return x.data_ptr<float>()[0]; })(), "cannot be read while a function is traced");
  CHECK_REFUSED(compile([](const Tensor& y) { return y.nonzero(); })(x), "depend on data");
  CHECK_REFUSED(compile([] { manual_seed(1); })(), "outside the compiled function");
  CHECK_REFUSED(compile([&] { x.unsqueeze_(0); })(), "a tensor that it holds");
  CHECK_REFUSED(compile([](const Tensor& y) { y.requires_grad_(); })(x), "detach()");
  const Tensor w = leaf({2});
  CHECK_REFUSED(compile([](const Tensor& y) { y.sum().backward(); })(w * 2), "cannot follow the history");
  CHECK_REFUSED(compile([](const Tensor& y) { y.mul_(2); })(w[0]), "a view of a leaf");
  Tensor escaped;
  CHECK_REFUSED(compile([&](const Tensor& y) { escaped = y * 2; })(x), "cannot keep");
  CHECK_REFUSED(escaped + 1, "has no data");
  CHECK_REFUSED(compile([](const Tensor& y) { return y + 1; })(escaped), "has no data");
  const auto picks = compile([](const Tensor& y, const Tensor& index) { return y.index_select(0, index) * 2; });
  CHECK_REFUSED(picks(x, tensor({2})), "out of range");
  CHECK((picks(x, tensor({1})).item<int>() == 2 && !x.requires_grad() && x.dim() == 1));
}

TEST_CASE("a lone view of an intermediate has no base, also when it is nested", "[compile]") {
  const Tensor x = nested_tensor({randn({2, 3}), randn({4, 3})}).requires_grad_();
  const Tensor y = compile([](const Tensor& z) { return z.sin().transpose(1, 2); })(x);
  CHECK_FALSE(y.is_view());
  y.mul_(2).sum().backward();
  CHECK_CLOSE(x.grad()[1], 2 * x[1].cos());
  CHECK_FALSE(compile([](const Tensor& z) { return z.sin().t(); })(leaf({2, 3})).is_view());
}

TEST_CASE("results outlive their function, which then keeps nothing that it held", "[compile]") {
  const Tensor x = leaf({2});
  const Tensor state = ones({2});
  const Tensor total = compile([&](const Tensor& y) { return state.mul_(y).sum(); })(x);
  CHECK(state.impl()->unique());
  CHECK_CLOSE(autograd::grad(total + state.sum(), x)[0], full({2}, 2.0));
}

TEST_CASE("long programs are traced and run", "[compile]") {
  const auto f = compile([](const Tensor& start) {
    Tensor x = start;
    Tensor same = start;
    for (int i = 0; i < 20'000; ++i) {
      x = x + start;
      same = same.reshape({2, 2});
    }
    return std::pair(x.sum(), same);
  });
  const Tensor x = leaf({2, 2});
  const auto [total, same] = f(x);
  CHECK(same.is_alias_of(x));
  CHECK_CLOSE(autograd::grad(total, x)[0], full({2, 2}, 20'001.0));
}

TEST_CASE("threads share a compiled function", "[compile][threads]") {
  const Tensor w = leaf({4, 4});
  const auto f = compile([&](const Tensor& x) { return (x.mm(w).tanh() * x).sum(); }, 3);
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    for (int64_t t = 0; t < 4; ++t) {
      threads.emplace_back([&, t] {
        for (int64_t i = 0; i < 100; ++i) {
          const Tensor x = i % 2 == 0 ? randn({1 + ((t + i / 40) % 4), 4}) : randn({4, 2}).t();
          wrong += difference(autograd::grad(f(x), w)[0], autograd::grad((x.mm(w).tanh() * x).sum(), w)[0]) ? 1 : 0;
        }
      });
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("it runs on Lazy and on Meta, and under a FunctionalizeGuard", "[compile]") {
  const auto plain = [](const Tensor& x) { return x.t().mul_(2).reshape(-1).sin().view({2, 3}).t(); };
  const auto f = compile(plain);
  const Tensor expected = plain(counting({2, 3}));
  for (const Device device : {kLazy, kMeta}) {
    const Tensor x = counting({2, 3}).to(device);
    const Tensor found = f(x);
    CHECK_CLOSE(found, expected);
    CHECK_CLOSE(x, counting({2, 3}) * 2);
    CHECK(found.strides() == expected.strides());
  }
  CHECK_CLOSE(functionalize(f)(counting({2, 3})), expected);
}

TEST_CASE("a backend chooses what becomes of reshapes", "[compile]") {
  const auto with = [](Reshapes reshapes) {
    return register_compiler(Backend::CPU, {[](Graph graph) { return Executor(std::move(graph)); }, reshapes});
  };
  const auto writes = [](const Tensor& x) { return (x * 2).reshape(-1).add_(1); };
  {
    const Registration strict = with(Reshapes::PreserveOrFail);
    CHECK_REFUSED(compile(writes)(ones({2, 2})), "takes only graphs for any strides");
  }
  const Registration never = with(Reshapes::NeverPreserve);
  const auto f = compile([](const Tensor& x) { return x.reshape(-1) * 2; });
  CHECK(to_string(f.capture(ones({2, 2})).forward).find("_reshape_copy") == std::string::npos);
  CHECK_CLOSE(f(counting({2, 2}).t()), tensor({0.0, 4.0, 2.0, 6.0}));
  CHECK_CONTAINS(f.last_miss(), "has other strides");
}

TEST_CASE("every operator gives eager's results and gradients when lowered to primitives", "[compile]") {
  std::string composites;
  const auto check_and_run = [&](Graph graph) -> Executable {
    for (const Graph::Node& node : graph.nodes) {
      if (!node.may_view() && view_family(*node.op) == nullptr && !composite_kernels(*node.op).empty())
        composites += node.op->name() + " ";
    }
    return Executor(std::move(graph));
  };
  const Registration lowering = register_compiler(Backend::CPU, {check_and_run, Reshapes::Preserve, true});
  int compared = 0;
  for (const Operator* op : Operator::all()) {
    if (op->traits().origin != nullptr || op->name().find("empty") != std::string::npos) continue;
    for (const std::string& sample : samples_of(*op)) {
      if (!sample_suits(*op, sample)) continue;
      INFO(op->name() << " on (" << sample << ")");
      const Values arguments = sample_arguments(*op, sample);
      const auto plain = [&](const Tensors& given) {
        auto next = given.begin();
        return tensors_of((*op)(changed(arguments, [&](const Tensor& /*place*/) { return next++->clone(); })));
      };
      Tensors inputs = tensors_of(arguments);
      for (const Tensor& input : inputs) input.requires_grad_(input.is_floating_point());
      const auto outcome = [&](const auto& function) {
        manual_seed(1);
        Tensors all = function(inputs);
        for (const Tensor& input : inputs) {
          if (all.empty() || !all[0].requires_grad() || !input.requires_grad()) continue;
          error_of([&] { all.push_back(autograd::grad(all[0].sin().sum(), input, {}, true)[0]); });
        }
        return all;
      };
      Tensors found;
      const std::string error = error_of([&] { found = outcome(compile(plain)); });
      if (error.find("traced") != std::string::npos) continue;
      REQUIRE(error == "no error");
      const Tensors expected = outcome(plain);
      REQUIRE(found.size() == expected.size());
      for (std::size_t i = 0; i < found.size(); ++i) CHECK_CLOSE(found[i], expected[i]);
      ++compared;
    }
  }
  CHECK(compared > 500);
  INFO(composites);
  CHECK(composites.empty());
}

}  // namespace shunt
