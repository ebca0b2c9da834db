#include <thread>

#include <shunt/dispatcher/registration.h>
#include <shunt/ops/autograd/derivative.h>

#include "testing.h"

namespace shunt {
namespace {

Tensor leaf(std::initializer_list<double> elements) { return tensor(elements, requires_grad()); }

}  // namespace

TEST_CASE("backward adds to the leaves, and grad returns without doing so", "[autograd]") {
  const Tensor x = leaf({1, 2});
  const Tensor square = x * x;
  CHECK(elements_of(autograd::grad((square * 3).sum(), square)[0]) == Numbers{3, 3});
  CHECK_FALSE(x.grad().defined());
  square.sum().backward();
  (x * 10).sum().backward();
  CHECK(elements_of(x.grad()) == Numbers{12, 14});
}

TEST_CASE("a gradient has its leaf's sizes, dtype and layout, and memory of its own", "[autograd]") {
  const Tensor a = ones({3, 2}).t().detach().requires_grad_();
  const Tensor b = ones({3}, kDouble).requires_grad_();
  const Tensor c = ones({2, 3}, kDouble).requires_grad_();
  const Tensor cotangent = ones({2, 3}, kDouble);
  (a + b + c).backward(cotangent);
  CHECK(a.grad().strides().vec() == Sizes{1, 2});
  CHECK(a.grad().dtype() == kFloat);
  CHECK(elements_of(b.grad()) == Numbers{2, 2, 2});
  CHECK_FALSE(c.grad().is_alias_of(cotangent));
}

TEST_CASE("what a graph saved is freed by backward, unless it is retained", "[autograd]") {
  const Tensor y = leaf({1}).exp();
  y.backward({}, true);
  y.backward();
  CHECK_REFUSED(y.backward(), "pass retain_graph");
}

TEST_CASE("changing a saved tensor makes backward an error, and changing another does not", "[autograd]") {
  const Tensor x = leaf({1, 2});
  const Tensor factor = tensor({3.0, 4.0});
  const Tensor input = x.clone();
  const Tensor product = input * factor;
  input.zero_();
  product.sum().backward({}, true);
  factor.detach()[0].zero_();
  CHECK_REFUSED(product.sum().backward(), "mul.Tensor (backward): its argument 'other' was changed in place");
  CHECK_REFUSED(x.tanh().add_(1).sum().backward(), "its result was changed");
}

TEST_CASE("gradients follow writes through views, to views taken before", "[autograd]") {
  const Tensor x = leaf({2, 3});
  const Tensor plain = ones({2, 2});
  const Tensor column = plain.select(1, 0);
  CHECK_FALSE(column.requires_grad());
  plain[1].mul_(x);
  CHECK(column.requires_grad());
  (column * 5).sum().backward();
  CHECK(elements_of(x.grad()) == Numbers{5, 0});
}

TEST_CASE("one result of split may be written to", "[autograd]") {
  const Tensor x = leaf({1, 1, 1});
  const Tensor y = x.clone();
  y.split(2)[1].mul_(10);
  y.sum().backward();
  CHECK(elements_of(x.grad()) == Numbers{1, 1, 10});
}

TEST_CASE("as_strided that leaves its input still reaches the base", "[autograd]") {
  const Tensor x = leaf({1, 2, 3});
  x.slice(0, 2).as_strided({2}, {1}, 0).sum().backward();
  CHECK(elements_of(x.grad()) == Numbers{1, 1, 0});
}

TEST_CASE("a leaf is written only while gradients are off", "[autograd]") {
  const Tensor x = leaf({1, 2});
  CHECK_REFUSED(x.add_(1), "cannot write to a leaf");
  CHECK_REFUSED(x[0].zero_(), "a view of a leaf");
  Tensor quiet_view;
  const Tensor y = x * 1;
  {
    const NoGradGuard no_grad;
    x.add_(1);
    CHECK_FALSE((x * 2).requires_grad());
    quiet_view = y[0];
  }
  CHECK(x.is_leaf());
  CHECK_REFUSED(quiet_view.mul_(2), "taken while gradients were off");
}

TEST_CASE("history follows a transpose_ even while gradients are off", "[autograd]") {
  const Tensor x = counting({2, 2}).requires_grad_();
  const Tensor y = x.clone();
  {
    const NoGradGuard no_grad;
    y.t_();
  }
  y[0].sum().backward();
  CHECK(elements_of(x.grad()) == Numbers{1, 0, 1, 0});
}

TEST_CASE("InferenceMode records nothing, and still protects what was saved before", "[autograd]") {
  const Tensor x = leaf({1});
  const Tensor y = x.exp();
  Tensor made;
  {
    const InferenceMode inference;
    const AutoGradMode no_effect(true);
    made = _unsafe_view(x * 2, {1, 1});
    _unsafe_view(y, {1, 1}).zero_();
  }
  CHECK_FALSE(made.requires_grad());
  CHECK_FALSE(made.is_view());
  CHECK_REFUSED(y.backward(), "changed in place");
  (made * x).backward();
  CHECK(x.grad().item<double>() == 2);
}

TEST_CASE("mistakes in asking for gradients are named", "[autograd]") {
  const Tensor x = leaf({1, 2});
  CHECK_REFUSED(ones({1}).backward(), "does not need gradients");
  CHECK_REFUSED(x.exp().backward(), "its gradient must be given");
  CHECK_REFUSED(x.exp().backward(ones({3})), "its gradient has [3]");
  CHECK_REFUSED(autograd::grad(x.sum(), leaf({1})), "pass allow_unused");
  CHECK_REFUSED(ones({1}, kLong).requires_grad_(), "only floating tensors");
}

TEST_CASE("a missing derivative is an error when backward reaches it", "[autograd]") {
  const Registration registration =
      define_operator("test::opaque(Tensor self) -> Tensor", "CPU", [](const Tensor& self) { return self; });
  const Tensor x = leaf({1});
  const Tensor z = leaf({1});
  const Tensor y = Operator::find("test::opaque")({x})[0].to<Tensor>() * z;
  CHECK(x.is_leaf());
  CHECK(autograd::grad(y, z, {}, true)[0].item<double>() == 1);
  CHECK_REFUSED(y.backward(), "test::opaque (backward): there is no derivative for 'self'");
}

TEST_CASE("a custom operator's annotations count its writes and tie its views", "[autograd]") {
  Registration registration =
      define_operator("test::clear(Tensor(a!) self) -> ()", "CPU", [](Tensor& self) { *self.data_ptr<float>() = 0; });
  registration += define_operator("test::same(Tensor(a) self) -> Tensor(a)", "CPU",
                                  [](const Tensor& self) { return self.detach(); });
  const Tensor factor = ones({1});
  const Tensor product = leaf({1}) * factor;
  const Tensor alias = Operator::find("test::same")({factor})[0].to<Tensor>();
  CHECK(base_of(alias).is_same(factor));
  Operator::find("test::clear")({alias});
  CHECK_REFUSED(product.backward(), "changed in place");
  CHECK_REFUSED(Operator::find("test::clear")({leaf({1})}), "cannot write to a leaf");
}

TEST_CASE("a graph never keeps itself alive", "[autograd]") {
  const Tensor x = leaf({1});
  Ref<Storage> storage;
  {
    const Tensor y = x.clone();
    y.add_(y.sin().tanh());
    storage = y.impl()->storage;
  }
  CHECK(storage->unique());
}

TEST_CASE("threads may run backward into one leaf", "[autograd][threads]") {
  const Tensor x = leaf({1, 1});
  const auto work = [&] {
    for (int i = 0; i < 500; ++i) (x[0] * 2).backward();
  };
  std::thread other(work);
  work();
  other.join();
  CHECK(elements_of(x.grad()) == Numbers{2000, 0});
}

TEST_CASE("gradcheck catches a wrong derivative", "[autograd]") {
  const auto wrong = [](TensorList inputs) { return std::vector{inputs[0] * inputs[0].detach()}; };
  CHECK_REFUSED(autograd::gradcheck(wrong, ones({2}, kDouble).requires_grad_()),
                "backward gives 1, and finite differences");
}

TEST_CASE("a leaf that is frozen and thawed keeps its gradient", "[autograd]") {
  const Tensor x = leaf({1});
  (x * 2).backward();
  const Tensor& gradient = x.grad();
  const Tensor earlier = x * 100;
  CHECK_FALSE((x.requires_grad_(false) * 2).requires_grad());
  earlier.backward();
  (x.requires_grad_(true) * 2).backward();
  CHECK(gradient.item<double>() == 4);
}

TEST_CASE("a write through view is right whatever strides its gradient has", "[autograd]") {
  const Tensor x = ones({1, 3}).requires_grad_();
  const Tensor y = empty_strided({1, 3}, {1, 2}).copy_(x);
  y.view({3}).mul_(5);
  y.mm(ones({3, 1})).sum().backward();
  CHECK(elements_of(x.grad()) == Numbers{5, 5, 5});
}

TEST_CASE("a custom view with a derivative follows writes to its base", "[autograd]") {
  Registration registration = define_operator("test::whole(Tensor(a) self) -> Tensor(a)", Composite::Explicit,
                                              [](const Tensor& self) { return self.alias(); });
  const auto pass_on = [](const autograd::FormulaInputs& inputs, Results results) { results[0] = inputs.gradients[0]; };
  registration +=
      register_kernel("test::whole", "Autograd", autograd::recording_kernel({0, {{1, 0, 0, 0, 1, 1, pass_on}}}));
  const Tensor x = leaf({1});
  const Tensor y = x * 1;
  const Tensor view = Operator::find("test::whole")({y})[0].to<Tensor>();
  y.mul_(3);
  view.backward();
  CHECK(x.grad().item<double>() == 3);
}

}  // namespace shunt
