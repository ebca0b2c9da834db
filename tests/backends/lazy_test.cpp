#include <algorithm>
#include <atomic>
#include <thread>

#include <shunt/dispatcher/registration.h>

#include "testing.h"

namespace shunt {

TEST_CASE("nothing runs on Lazy until a value is read, and nothing runs twice", "[lazy]") {
  int runs = 0;
  Registration registration =
      define_operator("test::counted(Tensor self) -> Tensor", "CPU", [&](const Tensor& self) { return self + ++runs; });
  registration += register_kernel("test::counted", "Meta", [](const Tensor& self) { return self.clone(); });
  const Tensor counted = Operator::find("test::counted")({zeros({2}, kLazy)})[0].to<Tensor>();
  const Tensor doubled = counted * 2;
  CHECK(runs == 0);
  CHECK(elements_of(doubled) == Numbers{2, 2});
  CHECK(elements_of(counted) == Numbers{1, 1});
  CHECK(runs == 1);
}

TEST_CASE("the pending graph is pure", "[lazy]") {
  const Tensor x = zeros({2, 3}, kLazy);
  x.cpu();
  x[1].add_(5);
  CHECK(lazy::pending_graph(x) ==
        "%0: f32[2, 3] = input\n"
        "%1: f32[3] = select_copy.int(%0, 0, 1)\n"
        "%2: f32[3] = add.Scalar(%1, 5, 1)\n"
        "%3: f32[2, 3] = select_scatter(%0, %2, 0, 1)\n"
        "return %3\n");
}

TEST_CASE("Lazy takes a CPU tensor as it is at the call", "[lazy]") {
  const Tensor host = ones({2});
  const Tensor number = ones({});
  const Tensor sum = host.to(kLazy) + number;
  host.zero_();
  number.zero_();
  CHECK(elements_of(sum) == Numbers{2, 2});
  sum.cpu().zero_();
  CHECK(elements_of(host.copy_(sum)) == Numbers{2, 2});
}

TEST_CASE("Lazy refuses wrong sizes at once, and a wrong index at every read", "[lazy]") {
  const Tensor x = ones({2}, kLazy);
  CHECK_REFUSED(x + ones({3}, kLazy), "cannot broadcast");
  const Tensor picked = x.index({tensor({5}, kLazy)});
  CHECK_REFUSED(picked.cpu(), "index 5 is out of range");
  CHECK_REFUSED(picked.item(), "index 5 is out of range");
  CHECK_REFUSED(x.data_ptr(), "has no memory");
}

TEST_CASE("a long training loop on Lazy keeps a bounded graph, and ends as eager's does", "[lazy]") {
  std::size_t longest = 0;
  const auto train = [&](Device device) {
    manual_seed(1);
    const Tensor weights = randn({2, 4}, device).requires_grad_();
    for (int step = 0; step < 2000; ++step) {
      linear(randn({3, 4}, device), weights).tanh().mean().backward();
      const NoGradGuard no_grad;
      weights.sub_(weights.grad(), 0.01);
      weights.grad().zero_();
      if (device == kLazy && step % 50 == 0)
        longest = std::max<std::size_t>(longest, std::ranges::count(lazy::pending_graph(weights), '\n'));
    }
    return weights;
  };
  CHECK_CLOSE(train(kLazy), train(kCPU));
  CHECK(longest < 1000);
}

TEST_CASE("a custom operator draws the same random numbers on Lazy", "[lazy]") {
  const Registration registration =
      define_operator("test::noisy(Tensor self) -> Tensor", Composite::ExplicitNonFunctional,
                      [](const Tensor& self) { return self + rand(self.sizes(), self.options()); });
  const auto program = [](Device device) {
    manual_seed(1);
    const Tensor noisy = Operator::find("test::noisy")({zeros({2}, device)})[0].to<Tensor>();
    return elements_of(cat({rand({2}, device), noisy}));
  };
  CHECK(program(kLazy) == program(kCPU));
}

TEST_CASE("threads may read one lazy tensor", "[lazy][threads]") {
  std::vector<Tensor> shared(300);
  for (Tensor& tensor : shared) tensor = ones({4, 4}, kLazy);
  std::atomic<int> total = 0;
  const auto read_all = [&] {
    for (const Tensor& tensor : shared) total += tensor.as_strided({2}, {1}, 1).sum().item<int>();
  };
  std::thread other(read_all);
  read_all();
  other.join();
  CHECK(total == 1200);
}

}  // namespace shunt
