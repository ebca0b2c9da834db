// What each rank does in distributed_test.cpp: ranks SCENE
#include <cmath>
#include <csignal>
#include <iostream>

#include <shunt/backends/mpi/distributed.h>
#include <shunt/ops/check/compare.h>
#include <shunt/shunt.h>

namespace {

using namespace shunt;

void expect(const Tensor& found, const Tensor& expected, int line = __builtin_LINE()) {
  if (const auto problem = difference(found.detach().cpu(), expected.to(found.dtype())))
    fail("line {}: {}", line, *problem);
}

void collectives() {
  const int rank = dist::rank();
  for (const ScalarType dtype : {kByte, kShort, kLong, kHalf, kBFloat16, kDouble}) {
    for (const Device device : {kCPU, Device("lazy")}) {
      const Tensor x = (arange(4).view({2, 2}).t() + (4 * rank)).to(device, dtype);
      const Tensor first = tensor({0, 2, 1, 3}).view({2, 2});
      expect(dist::all_reduce(x), (first * 2) + 4);
      expect(dist::all_reduce(x, "max"), first + 4);
      expect(dist::all_gather(x), cat({first, first + 4}));
      expect(dist::reduce_scatter(x), ((first * 2) + 4).narrow(0, rank, 1));
      expect(dist::broadcast(x, 1), first + 4);
    }
  }
  expect(dist::all_reduce(tensor({rank == 0 ? NAN : 1.F}), "min"), tensor({NAN}));

  const Tensor x = full({2}, rank + 1.0).requires_grad_();
  const auto gradient = [&](const auto& function) {
    const Tensor eager = autograd::grad((function(x) * (rank + 1)).sum(), x)[0];
    expect(autograd::grad((compile(function)(x) * (rank + 1)).sum(), x)[0], eager);
    return eager;
  };
  expect(gradient([](const Tensor& y) { return dist::all_reduce(y, "mean"); }), full({2}, 1.5));
  expect(gradient([](const Tensor& y) { return dist::all_reduce(y, "max"); }), full({2}, 3 * rank));
  expect(gradient([](const Tensor& y) { return dist::all_gather(y); }), full({2}, 3));
  expect(gradient([](const Tensor& y) { return dist::reduce_scatter(y); }), tensor({1, 2}));
  expect(gradient([](const Tensor& y) { return dist::broadcast(y); }), full({2}, 3 - (3 * rank)));
}

// One is used by both ranks, one by rank 1 alone, one by neither.
void buckets() {
  const int rank = dist::rank();
  for (const int64_t bytes : {1, 1000}) {
    const std::vector<Tensor> all{full({3}, rank + 1.0).requires_grad_(), ones({2}, kDouble).requires_grad_(),
                                  ones({1}).requires_grad_()};
    const dist::DataParallel parallel(all, bytes);
    expect(all[0], ones({3}));
    (all[0] * rank).sum().backward();
    parallel.backward(rank == 0 ? all[0].sum() : (all[0] * 3).sum() + all[1].sum());
    expect(all[0].grad(), full({3}, 2.5));
    expect(all[1].grad(), full({2}, 0.5));
    if (all[2].grad().defined()) fail("an unused parameter got a gradient");
  }
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  const std::string scene = argv[1];
  if (scene == "collectives") collectives();
  if (scene == "buckets") buckets();
  if (dist::rank() == 1) {
    if (scene == "returns") return 0;
    if (scene == "throws") fail("rank 1 gives up");
    if (scene == "dies") std::raise(SIGKILL);
    if (scene == "differs") dist::all_reduce(ones({3}));
  }
  const Tensor w = ones({2}).requires_grad_();
  dist::all_reduce(w);
  dist::DataParallel(std::vector{w}).backward(w.sum());
  std::cout << "done\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
