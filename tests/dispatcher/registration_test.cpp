#include <atomic>
#include <thread>

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/typed_operator.h>

#include "testing.h"

namespace shunt {
namespace {

auto answer(int64_t number) {
  return [number](const Tensor& /*self*/) { return number; };
}

constexpr const char* kProbe = "test::probe(Tensor self) -> int";
constinit TypedOperator<int64_t(const Tensor&)> probe{"test::probe"};

}  // namespace

TEST_CASE("typed and boxed calls each reach kernels of both kinds", "[dispatcher]") {
  const char* schema =
      "test::mix(Tensor(a!) self, Tensor? bias, int[] sizes, Scalar number, str text) -> (Tensor(a!), int, Tensor[])";
  using Result = std::tuple<Tensor&, int64_t, std::vector<Tensor>>;
  const auto typed_kernel = [](Tensor& self, const std::optional<Tensor>& bias, IntArrayRef sizes, const Scalar& number,
                               std::string_view text) {
    return Result(self, sizes[1] + number.to<int64_t>() + std::ssize(text), {bias.value_or(self)});
  };
  const auto boxed_kernel = [](Call /*call*/, Arguments arguments, Results results) {
    results[0] = arguments[0];
    results[1] = arguments[2].to<IntArrayRef>()[1] + arguments[3].to<Scalar>().to<int64_t>() +
                 std::ssize(arguments[4].to<std::string_view>());
    results[2] = std::vector{arguments[1].to<Tensor>()};
  };
  for (const Implementation& kernel : {Implementation(typed_kernel), Implementation(boxed_kernel)}) {
    const Registration registration = define_operator(schema, "CPU", kernel);
    Tensor self = zeros({2});
    const Tensor bias = ones({2});
    const TypedOperator<Result(Tensor&, const std::optional<Tensor>&, IntArrayRef, Scalar, std::string_view)> mix(
        "test::mix");
    const auto [same, sum, list] = mix(self, bias, {1, 20}, 300, "abcd");
    CHECK(&same == &self);
    CHECK(sum == 324);
    CHECK(list.at(0).is_same(bias));

    const Values results = Operator::find("test::mix")({self, bias, Sizes{1, 20}, 300, "abcd"});
    CHECK(results[0].to<Tensor>().is_same(self));
    CHECK(results[1].to<int64_t>() == 324);
    CHECK(results[2].to<TensorList>()[0].is_same(bias));
  }
}

TEST_CASE("a boxed call fills in defaults and checks kinds", "[dispatcher]") {
  const Operator& add = Operator::find("aten::add.Tensor");
  CHECK(elements_of(add({ones({2}), ones({2})})[0].to<Tensor>()) == Numbers{2, 2});
  CHECK_REFUSED(add({ones({2}), 3}), "add.Tensor: argument 2, 'other', must be Tensor, but got 3");
  CHECK_REFUSED(add({ones({2})}), "'Tensor other' is missing");
  CHECK_REFUSED(add({ones({2}), ones({2}), 1, 1}), "got 4 arguments");
}

TEST_CASE("a copy of a borrowed value owns what it holds", "[dispatcher]") {
  Value kept;
  {
    const std::vector<Tensor> list{full({1}, 7.0)};
    const Value borrowed = Value::borrow(TensorList(list));
    kept = borrowed;
  }
  CHECK(kept.to<TensorList>()[0].item<double>() == 7);
  CHECK_REFUSED(kept.to<int64_t>(), "not of the type");
}

TEST_CASE("a schema is inferred from a kernel's type", "[dispatcher]") {
  const Registration registration = define_operator(
      "test::inferred", "CPU",
      [](Tensor& self, std::optional<double> /*by*/, OptionalIntArrayRef /*dims*/) -> Tensor& { return self; });
  CHECK(to_string(Operator::find("test::inferred").schema()) ==
        "test::inferred(Tensor(a0!) _0, float? _1, int[]? _2) -> Tensor(a0!)");
}

TEST_CASE("mistakes in registering say where they are and what to do", "[dispatcher]") {
  const Registration registration = define_operator(kProbe, "CPU", answer(1));
  CHECK_REFUSED(register_kernel("test::prbe", "CPU", answer(2)), "did you mean 'test::probe'?");
  CHECK_REFUSED(register_kernel("test::prbe", "CPU", answer(2)), "registration_test.cpp:");
  CHECK_REFUSED(register_kernel("add", "CPU", answer(2)), "its overloads are add.Scalar");
  CHECK_REFUSED(register_kernel("test::probe", "CPU", answer(2)), "use override_kernel");
  CHECK_REFUSED(register_kernel("test::probe", "Autogard", answer(2)), "did you mean 'Autograd'?");
  CHECK_REFUSED(register_kernel("test::probe", "Meta", [](double) { return int64_t{0}; }),
                "its argument 1 is float, not Tensor");
  CHECK_REFUSED(register_kernel("test::probe", "Meta", kFallthrough), "nothing lies beneath");
  CHECK_REFUSED(define_operator(kProbe), "is defined already, at");
  CHECK_REFUSED(TypedOperator<double(const Tensor&)>("test::probe")(zeros({1})), "its result 1 is float, not int");
  CHECK_REFUSED(probe(zeros({1}, kMeta)), "test::probe: there is no kernel for Meta");
  CHECK_REFUSED(probe(Tensor()), "the argument 'self' is an undefined tensor");
}

TEST_CASE("a failed definition leaves nothing behind", "[dispatcher]") {
  CHECK_REFUSED(define_operator(kProbe, "CPU", [](int64_t number) { return number; }), "does not fit the schema");
  CHECK_REFUSED(Operator::find("test::probe"), "there is no operator");
}

TEST_CASE("overrides stack, and can be undone in any order", "[dispatcher]") {
  const Registration registration = define_operator(kProbe, "CPU", answer(1));
  Registration second = override_kernel("test::probe", "CPU", answer(2));
  Registration third = override_kernel("test::probe", "CPU", answer(3));
  CHECK(probe(zeros({1})) == 3);
  second.undo();
  CHECK(probe(zeros({1})) == 3);
  third.undo();
  CHECK(probe(zeros({1})) == 1);
}

TEST_CASE("a handle outlives its operator, and works again when that returns", "[dispatcher]") {
  Registration registration = define_operator(kProbe, "CPU", answer(1));
  CHECK(probe(zeros({1})) == 1);
  registration.undo();
  CHECK_REFUSED(probe(zeros({1})), "no longer defined");
  registration = define_operator(kProbe, "CPU", answer(2));
  CHECK(probe(zeros({1})) == 2);
}

TEST_CASE("layers run from the top, and follow the thread's guards", "[dispatcher][threads]") {
  const UserLayer lower("Lower");
  const UserLayer upper("Upper");
  const auto digit = [](int64_t number) {
    return [number](Call call, const Tensor& self) { return (10 * probe.redispatch(call, self)) + number; };
  };
  Registration registration = define_operator(kProbe, "CPU", answer(1));
  registration += register_kernel("test::probe", lower, digit(2));
  registration += register_kernel("test::probe", "UpperCPU", digit(3));
  const Tensor x = zeros({1});
  CHECK(probe(x) == 1);
  const IncludeGuard both({lower.layer(), upper.layer()});
  CHECK(probe(x) == 123);
  {
    const ExcludeGuard without(lower);
    CHECK(probe(x) == 13);
  }
  int64_t elsewhere = 0;
  std::thread([&] { elsewhere = probe(x); }).join();
  CHECK(elsewhere == 1);
  CHECK_REFUSED(UserLayer("Upper"), "already");
}

TEST_CASE("a fallback serves a layer, except where an operator falls through", "[dispatcher]") {
  const UserLayer counting_layer("Counting");
  std::vector<std::string> seen;
  Registration registration = register_fallback(counting_layer, [&](Call call, Arguments arguments, Results results) {
    seen.push_back(call.op().name());
    call.redispatch(arguments, results);
  });
  registration += register_kernel("neg", counting_layer, kFallthrough);
  const Tensor x = ones({2});
  const IncludeGuard on(counting_layer);
  const Tensor y = x.neg().exp().t();
  CHECK(seen == std::vector<std::string>{"exp", "t"});
  CHECK_REFUSED(register_fallback(counting_layer, kFallthrough), "has a fallback already");
}

TEST_CASE("a new backend gets every composite and view, and its fallback the rest", "[dispatcher]") {
  static const Backend backend = register_backend({.name = "Paper"});
  const Registration registration = register_fallback(backend, [](Call call, Arguments /*arguments*/, Results results) {
    results[0] = TensorBase(make_ref<TensorImpl>(Device(*call.kernel().key.backend),
                                                 [] { return TensorSpec{Geometry::contiguous({2, 3})}; }));
  });
  const Tensor x = zeros({2, 3}, Device("paper"));
  CHECK(x.t().device() == Device(backend));
  CHECK(x.reshape({6}).is_alias_of(x));
  CHECK_REFUSED(Device("papr"), "did you mean 'paper'?");
}

TEST_CASE("threads may call while others register", "[dispatcher][threads]") {
  const Registration registration = define_operator(kProbe, "CPU", answer(1));
  const UserLayer layer("Racing");
  std::atomic<bool> done = false;
  std::atomic<int> wrong = 0;
  const auto call_until_done = [&] {
    const Tensor x = zeros({1});
    const IncludeGuard on(layer);
    while (!done) {
      const int64_t got = probe(x);
      wrong += got < 1 || got > 3 ? 1 : 0;
    }
  };
  std::thread first(call_until_done);
  std::thread second(call_until_done);
  for (int i = 0; i < 2000; ++i) {
    const Registration replaced = override_kernel("test::probe", "CPU", answer(2));
    const Registration layered = register_kernel("test::probe", layer, answer(3));
  }
  done = true;
  first.join();
  second.join();
  CHECK(wrong == 0);
}

TEST_CASE("an error names the operator that was called, and the one that failed", "[dispatcher]") {
  CHECK(error_of([] { ones({2, 3}).matmul(ones({4, 5})); }) ==
        "matmul: cannot multiply [2, 3] by [4, 5]: the inner sizes 3 and 4 differ");
  CHECK_REFUSED(ones({2, 3}).softmax(5),
                "softmax.int: dimension 5 is out of range for 2 dimensions: expected -2 to 1 (in _softmax)");
}

}  // namespace shunt
