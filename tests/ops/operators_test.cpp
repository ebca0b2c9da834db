// What samples cannot show: behaviour at particular values, and distributions.
#include <cmath>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/records/structured.h>

#include "testing.h"

namespace shunt {
namespace {

double mean_of(const Tensor& tensor) { return tensor.mean(kDouble).item<double>(); }

}  // namespace

TEST_CASE("products have two derivatives at zeros too", "[ops]") {
  const auto products = [](TensorList x) {
    return std::vector{x[0].prod(1), x[0].cumprod(1), x[0][0].scatter_reduce(0, tensor({0, 0, 1}), x[0][1], "prod")};
  };
  const Tensor x = tensor({{2.0, 0.0, 3.0}, {0.0, 1.5, 0.0}}, dtype(kDouble).requires_grad(true));
  CHECK(error_of([&] { autograd::gradcheck(products, x); }) == "no error");
  CHECK(error_of([&] { autograd::gradgradcheck(products, x); }) == "no error");
}

TEST_CASE("norms and deviations have a gradient of 0 where they are 0", "[ops]") {
  const Tensor x = zeros({3}, requires_grad());
  (linalg_vector_norm(x) + linalg_vector_norm(x, 0.5) + x.std() + x.pow(0).sum()).backward();
  CHECK(elements_of(x.grad()) == Numbers{0, 0, 0});
}

TEST_CASE("a number after var is a dimension, as in libtorch", "[ops]") {
  CHECK(elements_of(counting({2, 3}).var(1)) == Numbers{1, 1});
  CHECK(counting({2, 3}).var(false).item<float>() == 17.5F / 6);
}

TEST_CASE("a bound or a choice that an integer dtype cannot hold is refused, and does not wrap", "[ops]") {
  const Tensor bytes = tensor({1, 200}).to(kByte);
  CHECK(elements_of(bytes.clamp(2, 255)) == Numbers{2, 200});
  CHECK(elements_of(bytes.clamp_max(300.0)) == Numbers{1, 200});
  CHECK_REFUSED(bytes.clamp(0, 300), "uint8 cannot hold 300");
  CHECK_REFUSED(bytes.clamp_min(-1), "uint8 cannot hold -1");
  CHECK_REFUSED(hardtanh(bytes.to(kChar), -200, 200), "int8 cannot hold -200");
  CHECK_REFUSED(where(bytes > 1, bytes, 300), "uint8 cannot hold 300");
}

TEST_CASE("at a bound of clamp, a number takes the whole gradient and a tensor half", "[ops]") {
  const Tensor x = tensor({0.0, 0.5, 1.0}).requires_grad_();
  const auto gradient = [&](const Tensor& y) { return elements_of(autograd::grad({y.sum()}, {x})[0]); };
  CHECK(gradient(x.clamp(0, 1)) == Numbers{0, 1, 0});
  CHECK(gradient(x.clamp_min(0)) == Numbers{0, 1, 1});
  CHECK(gradient(x.clamp_max(1)) == Numbers{1, 1, 0});
  CHECK(gradient(x.clamp(zeros({3}), ones({3}))) == Numbers{0.5, 1, 0.5});
}

TEST_CASE("the backward operators of pools refuse a gradient that their forward pass could not have", "[ops]") {
  const Tensor images = ones({1, 2, 4, 4});
  const Tensor places = std::get<1>(max_pool2d_with_indices(images, 2));
  for (const Tensor& gradient : {ones({0, 2, 2, 2}), ones({1, 2, 2, 2}, kDouble)}) {
    CHECK_REFUSED(avg_pool2d_backward(gradient, images, 2, 2, 0, false, true, {}), "as its gradient");
    CHECK_REFUSED(_adaptive_avg_pool2d_backward(gradient, images), "as its gradient");
    CHECK_REFUSED(max_pool2d_with_indices_backward(gradient, images, 2, 2, 0, 1, false, places), "as its gradient");
  }
}

TEST_CASE("batch_norm writes its statistics, and says so", "[ops]") {
  CHECK(Operator::find("batch_norm").schema().mutates());
  const Tensor mean = zeros({1});
  const Tensor variance = zeros({1});
  const Tensor saved = mean * ones({1}, requires_grad());
  batch_norm(tensor({{1.0}, {3.0}}, requires_grad()), {}, {}, mean, variance, true, 0.5, 1e-5, false);
  CHECK(elements_of(cat({mean, variance})) == Numbers{1, 1});
  CHECK_FALSE(mean.requires_grad());
  CHECK_REFUSED(saved.backward(), "changed in place");
}

TEST_CASE("indices out of range are errors in every operator that takes them", "[ops]") {
  CHECK_REFUSED(zeros({0}).scatter(0, tensor({0}), 1), "it is empty");
  const Tensor x = ones({3, 2});
  CHECK_REFUSED(x.index_select(0, tensor({-1})), "index -1 is out of range");
  CHECK_REFUSED(embedding(x, tensor({3})), "index 3 is out of range");
  CHECK_REFUSED(x.gather(1, tensor({{2}})), "index 2 is out of range");
  CHECK_REFUSED(x.scatter_(0, tensor({{0, -1}}), 5), "index -1 is out of range");
  CHECK_REFUSED(x.index_add_(1, tensor({2}), ones({3, 1})), "index 2 is out of range");
  CHECK_REFUSED(one_hot(tensor({4}), 3), "index 4 is out of range");
  CHECK_REFUSED(x.masked_scatter(x > 0, ones({5})), "fewer elements");
  CHECK_REFUSED(_embedding_bag(x, tensor({0, 1}), tensor({0, 3})), "'offsets' must");
  CHECK(x.equal(ones({3, 2})));
}

TEST_CASE("random fills follow their distributions", "[ops]") {
  manual_seed(1);
  const Tensor x = empty({100000});
  CHECK(std::abs(mean_of(x.uniform_(2, 4)) - 3) < 0.01);
  CHECK(std::abs(x.normal_(1, 3).std().item<double>() - 3) < 0.03);
  CHECK(std::abs(mean_of(x.bernoulli_(0.2)) - 0.2) < 0.005);
  CHECK(std::abs(mean_of(dropout(x.fill_(1), 0.3, true)) - 1) < 0.01);
  CHECK(empty({10000}, kBFloat16).uniform_(1, 2).max().item<double>() < 2);
  const Tensor dice = randint(1, 7, {60000});
  CHECK(elements_of(stack({dice.min(), dice.max()})) == Numbers{1, 6});
  CHECK(std::abs(mean_of(dice == 6) - (1.0 / 6)) < 0.01);
  CHECK_REFUSED(randint(300, {1}, kByte), "uint8 cannot hold");
  CHECK_REFUSED(x.bernoulli_(full({}, 1.5)), "from 0 to 1");
}

TEST_CASE("multinomial draws in proportion, and never a class of weight 0", "[ops]") {
  manual_seed(1);
  const Tensor weights = tensor({0.0, 1.0, 0.0, 3.0, 0.0});
  const Tensor shares = weights / 4;
  CHECK(one_hot(weights.multinomial(40000, true), 5).mean(0, false, kFloat).allclose(shares, 0.03));
  const Tensor pairs = weights.expand({40000, 5}).multinomial(2);
  CHECK(one_hot(pairs.select(1, 0), 5).mean(0, false, kFloat).allclose(shares, 0.03));
  CHECK((pairs.sum(1) == 4).all().item<bool>());
  CHECK_REFUSED(weights.multinomial(3), "enough of them above 0");
}

TEST_CASE("allclose and equal treat NaN and infinity as ATen does", "[ops]") {
  const Tensor x = tensor({1.0, 1.0 / 0.0, std::nan("")});
  CHECK_FALSE(x.equal(x));
  CHECK_FALSE(x.allclose(x));
  CHECK(x.allclose(x + 1e-6, 1e-5, 1e-8, true));
  CHECK_FALSE(x[0].allclose(x[1]));
  CHECK_FALSE(ones({2}).equal(ones({1})));
}

TEST_CASE("a backend's one pointwise kernel serves every form, and operators that are defined later", "[ops]") {
  static std::vector<std::string> calls;
  const Device device = register_backend({.name = "Tally"});
  const Registration family =
      register_pointwise(device.backend(), [](const Operator& /*op*/, std::string_view element) -> PointwiseFill {
        return [=](Operands operands, const Tensor& result) {
          calls.push_back(format("{}: {} to {}", element, operands.size(), result.sizes()));
        };
      });
  using Halve = Tensor(const Tensor&);
  const Registration later =
      Structured<Halve>::define({.schema = "test::halve(Tensor self) -> Tensor", .element = "self / 2"},
                                [](const Tensor& self) { return self.spec(); });
  const Tensor x = allocate({Geometry::contiguous(3)}, device);
  x.mul_(2);
  Operator::find("test::halve")({x});
  CHECK(calls == std::vector<std::string>{"self * other: 2 to [3]", "self / 2: 1 to [3]"});
}

TEST_CASE("cross entropy saves its log_softmax, so its scores may change before backward", "[ops]") {
  const Tensor leaf = counting({2, 3}).requires_grad_();
  const Tensor scores = leaf * 1;
  const Tensor target = tensor({0, 2});
  const Tensor loss = cross_entropy_loss(scores, target);
  scores.zero_();
  CHECK_CLOSE(autograd::grad(loss, leaf)[0], (leaf.softmax(1) - one_hot(target, 3)) / 2);
}

}  // namespace shunt
