#include <algorithm>

#include <shunt/dispatcher/registration.h>

#include "testing.h"

namespace shunt {
namespace {

// What arrives beneath functionalization.
class Arrivals {
 public:
  std::vector<const Operator*> operators;

  std::string names() const {
    return join(operators, " ", [](const Operator* op) { return op->name(); });
  }

 private:
  UserLayer layer_{"Arrivals", LayerPlace::BeneathFunctionalize};
  Registration fallback_ = register_fallback(layer_, [this](Call call, Arguments arguments, Results results) {
    operators.push_back(&call.op());
    const ExcludeGuard inside_the_backend(layer_);
    call.redispatch(arguments, results);
  });
  IncludeGuard on_{layer_};
};

void scale_column(const Tensor& x) { x.t()[1].mul_(2); }

// One step of training that writes in every way.
Numbers busy_program(const Tensor& x) {
  const Tensor weights = ones({3}, x.options()).requires_grad_();
  Tensor y = x.clone();
  y.view({3, 2}).diagonal().add_(1);
  y.unfold(1, 2, 1)[0].fill_(4);
  y.split(1)[1].mul_(weights);
  y.t_().unsqueeze_(0);
  Tensor out = empty({0}, x.options());
  exp_out(out, x[0].detach());
  (y.reshape({6}).index({tensor({0, 5}, x.device())}).sum() + out.sum()).backward();
  x.zero_()[1].copy_(weights.grad());
  return elements_of(x);
}

}  // namespace

TEST_CASE("a write becomes a pure operator and the inverses of its views", "[functionalize]") {
  for (const auto& [remove, expected] :
       {std::pair{Remove::Mutations, "t select.int mul.Scalar t select_scatter permute"},
        {Remove::MutationsAndViews, "t_copy select_copy.int mul.Scalar t_copy select_scatter permute_copy"}}) {
    const Tensor x = counting({2, 2});
    Arrivals arrivals;
    functionalize(scale_column, remove)(x);
    CHECK(arrivals.names() == expected);
    CHECK(elements_of(x) == Numbers{0, 2, 2, 6});
  }
}

TEST_CASE("no mutation arrives, and with views removed no view", "[functionalize]") {
  const Numbers eager = busy_program(counting({2, 3}));
  const auto check_arrivals = [&](const auto& program, Device device, bool views_allowed) {
    const Tensor x = counting({2, 3}).to(device);
    Arrivals arrivals;
    CHECK(program(x) == eager);
    CHECK(arrivals.operators.size() > 20);
    for (const Operator* op : arrivals.operators) {
      INFO(op->name());
      CHECK_FALSE((views_allowed ? op->schema().mutates() : op->schema().has_aliases()));
    }
  };
  check_arrivals(functionalize(busy_program), kCPU, true);
  check_arrivals(functionalize(busy_program, Remove::MutationsAndViews), kCPU, false);
  check_arrivals(busy_program, kLazy, false);
}

TEST_CASE("memory changes when the guard ends, even by an exception, or when the user looks", "[functionalize]") {
  const Tensor x = zeros({2});
  const float* memory = x.data_ptr<float>();
  const auto write_and_fail = [&] {
    x[0].fill_(1);
    CHECK(memory[0] == 0);
    CHECK(x.data_ptr<float>()[0] == 1);
    x[1].fill_(2);
    CHECK(memory[1] == 0);
    x.mm(x);
  };
  CHECK_REFUSED(functionalize(write_and_fail)(), "cannot multiply");
  CHECK(memory[1] == 2);
}

TEST_CASE("guards nest", "[functionalize]") {
  const Tensor x = counting({2, 2});
  const auto outer = [&] {
    x.add_(1);
    functionalize(scale_column, Remove::MutationsAndViews)(x);
    return x.sum().item<double>();
  };
  CHECK(functionalize(outer)() == 16);
  CHECK(elements_of(x) == Numbers{1, 4, 3, 8});
}

TEST_CASE("a custom mutating operator is functionalized from its schema", "[functionalize]") {
  const Registration registration =
      define_operator("test::swap_first(Tensor(a!) self, Tensor(b!)[] others) -> (Tensor(a!), Tensor)", "CPU",
                      [](Tensor& self, TensorList others) {
                        std::swap(*self.data_ptr<float>(), *others[0].data_ptr<float>());
                        return std::tuple<Tensor&, Tensor>(self, self * 10);
                      });
  const Operator& swap_first = Operator::find("test::swap_first");
  for (const Device device : {kCPU, kLazy}) {
    const Tensor x = counting({2, 2}).to(device);
    const FunctionalizeGuard guard(Remove::MutationsAndViews);
    Values results;
    {
      Arrivals arrivals;
      results = swap_first({x.select(1, 0), std::vector{x.select(1, 1)}});
      CHECK_CONTAINS(arrivals.names(), "test::swap_first_functional select_scatter select_scatter");
    }
    CHECK(results[0].to<Tensor>().is_alias_of(x));
    CHECK(elements_of(results[1].to<Tensor>()) == Numbers{10, 20});
    CHECK(elements_of(x) == Numbers{1, 0, 2, 3});
    CHECK_REFUSED(swap_first({x[0], std::vector{x.select(1, 0)}}), "shares memory with 'others'");
  }
}

TEST_CASE("the calls for a write grow neither with earlier writes nor with live views", "[functionalize]") {
  const Tensor x = zeros({300});
  const FunctionalizeGuard guard(Remove::MutationsAndViews);
  const std::vector<Tensor> views = x.unbind();
  Arrivals arrivals;
  for (const Tensor& view : views) view.add_(1);
  CHECK(arrivals.operators.size() == 3 * views.size());
  CHECK(x.sum().item<double>() == 300);
}

TEST_CASE("a guard lets go of storages that nobody holds", "[functionalize]") {
  const FunctionalizeGuard guard;
  const Tensor first = zeros({4}).add_(1);
  const Ref<DeferredContents> contents = zeros({4}).add_(1).storage()->deferred;
  for (int i = 0; i < 100; ++i) zeros({4}).add_(1);
  CHECK(contents->unique());
  CHECK(first.sum().item<double>() == 4);
}

TEST_CASE("a kernel without a shape rule gets the strides that its caller arranged", "[functionalize]") {
  const Registration registration =
      define_operator("test::second(Tensor self) -> float", "CPU",
                      [](const Tensor& self) -> double { return self.data_ptr<float>()[1]; });
  const auto program = [](Device device) {
    Tensor out = zeros({2, 2}, device);
    const Tensor transposed = counting({2, 2}).t().to(device);
    return Operator::find("test::second")({add_out(out, transposed, transposed).contiguous()})[0].to<double>();
  };
  CHECK(program(kCPU) == 4);
  CHECK(functionalize(program)(kCPU) == 4);
  CHECK(program(kLazy) == 4);
}

TEST_CASE("reading every row of a transposed tensor does not transpose it for each", "[functionalize]") {
  const FunctionalizeGuard guard(Remove::MutationsAndViews);
  for (const Tensor& x : {ones({64, 64}), ones({64, 64}).add_(0), ones({64, 64}, kLazy)}) {
    Arrivals arrivals;
    CHECK(cat(x.t().unbind()).sum().item<double>() == 4096);
    CHECK(std::ranges::count(arrivals.operators, &Operator::find("t_copy")) <= 1);
  }
}

}  // namespace shunt
