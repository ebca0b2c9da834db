// Operators and training steps, small and large.
#include <cstdint>
#include <string>
#include <vector>

#include "measure.h"

using lib::Tensor;
using std::int64_t;

namespace {

Tensor parameter(std::vector<int64_t> size) { return (lib::randn(size) * 0.05).requires_grad_(true); }

Tensor labels(int64_t count, int64_t classes) { return lib::randn({count, classes}).argmax(1); }

void sgd(std::vector<Tensor>& parameters) {
  lib::NoGradGuard no_grad;
  for (Tensor& p : parameters) {
    p.add_(p.grad(), -0.01);
    p.grad().zero_();
  }
}

void small_ops() {
  Tensor a = lib::randn({4, 4}), b = lib::randn({4, 4}), row = lib::randn({4});
  Tensor g = lib::randn({4, 4}).requires_grad_(true);
  measure("small/view", [&] { a.view({16}); });
  measure("small/transpose", [&] { a.transpose(0, 1); });
  measure("small/reshape", [&] { a.reshape({2, 8}); });
  measure("small/select", [&] { a.select(0, 1); });
  measure("small/add", [&] { a + b; });
  measure("small/add_inplace", [&] { a.add_(b, 0); });
  measure("small/add_broadcast", [&] { a + row; });
  measure("small/mul_scalar", [&] { a * 2.0; });
  measure("small/sum", [&] { a.sum({1}); });
  measure("small/matmul", [&] { a.matmul(b); });
  measure("small/softmax", [&] { a.softmax(1); });
  measure("small/cat", [&] { lib::cat({a, b}, 0); });
  measure("small/add_inference", [&] {
    InferenceMode mode;
    a + b;
  });
  measure("small/mul_recorded", [&] { g* b; });
  measure("small/chain100_backward", [&] {
    Tensor x = g;
    for (int i = 0; i < 50; ++i) x = (x * b).tanh();
    x.sum().backward();
  });
}

void large_ops(int64_t off) {
  const int64_t r = 1024 + off, c = 1024 + 3 * off;
  Tensor a = lib::randn({r, c}), b = lib::randn({r, c}), row = lib::randn({c});
  measure("large/add", [&] { a + b; });
  measure("large/add_broadcast", [&] { a + row; });
  measure("large/exp", [&] { a.exp(); });
  measure("large/tanh", [&] { a.tanh(); });
  measure("large/where", [&] { lib::where(a > b, a, b); });
  measure("large/sum_rows", [&] { a.sum({1}); });
  measure("large/sum_columns", [&] { a.sum({0}); });
  measure("large/argmax", [&] { a.argmax(1); });
  measure("large/softmax", [&] { a.softmax(1); });
  measure("large/transposed_copy", [&] { a.t().contiguous(); });
  measure("large/randn", [&] { lib::randn({r, c}); });
  for (int64_t n : {64, 256, 1024}) {
    Tensor x = lib::randn({n + off, n + off});
    measure("dense/mm" + std::to_string(n), [&] { x.mm(x); });
  }
}

void mlp_step(const std::string& name, int64_t batch, int64_t in, int64_t hidden) {
  std::vector<Tensor> p{parameter({hidden, in}), parameter({hidden}), parameter({10, hidden}), parameter({10})};
  Tensor x = lib::randn({batch, in}), y = labels(batch, 10);
  measure(name, [&] {
    lib::cross_entropy_loss(lib::linear(lib::linear(x, p[0], p[1]).relu(), p[2], p[3]), y).backward();
    sgd(p);
  });
}

void lstm_step(int64_t off) {
  const int64_t batch = 8 + off, d = 32;
  std::vector<Tensor> p{parameter({4 * d, 2 * d}), parameter({4 * d})};
  Tensor xs = lib::randn({32, batch, d});
  measure("train/lstm", [&] {
    Tensor h = lib::zeros({batch, d}), cell = h;
    for (int64_t t = 0; t < 32; ++t) {
      auto gate = lib::linear(lib::cat({xs.select(0, t), h}, 1), p[0], p[1]).chunk(4, 1);
      cell = gate[1].sigmoid() * cell + gate[0].sigmoid() * gate[2].tanh();
      h = gate[3].sigmoid() * cell.tanh();
    }
    h.sum().backward();
    sgd(p);
  });
}

}  // namespace

void measure_workloads(int64_t off) {
  small_ops();
  large_ops(off);
  mlp_step("train/mlp_small", 16 + off, 32, 32);
  mlp_step("train/mlp_fashion", 64 + off, 784, 128);
  lstm_step(off);
}
