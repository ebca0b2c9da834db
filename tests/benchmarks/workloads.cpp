// Operators and training steps, small and large.
#include <cstdint>
#include <string>
#include <vector>

#include "measure.h"

using lib::Tensor;
using std::int64_t;

namespace {

Tensor parameter(const std::vector<int64_t>& size) { return (normal(size) * 0.05).requires_grad_(true); }

Tensor labels(int64_t count, int64_t classes) { return normal({count, classes}).argmax(1); }

void sgd(std::vector<Tensor>& parameters) {
  lib::NoGradGuard no_grad;
  for (Tensor& p : parameters) {
    p.add_(p.grad(), -0.01);
    p.grad().zero_();
  }
}

void small_ops() {
  Tensor a = normal({4, 4}), b = normal({4, 4}), row = normal({4});
  Tensor g = normal({4, 4}).requires_grad_(true);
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
  Tensor a = normal({r, c}), b = normal({r, c}), row = normal({c});
  measure("large/add", [&] { a + b; });
  measure("large/add_broadcast", [&] { a + row; });
  measure("large/exp", [&] { a.exp(); });
  measure("large/tanh", [&] { a.tanh(); });
  measure("large/gelu", [&] { lib::gelu(a); });
  measure("large/where", [&] { lib::where(a > b, a, b); });
  measure("large/sum_rows", [&] { a.sum({1}); });
  measure("large/sum_columns", [&] { a.sum({0}); });
  measure("large/argmax", [&] { a.argmax(1); });
  measure("large/softmax", [&] { a.softmax(1); });
  measure("large/layer_norm", [&] { lib::layer_norm(a, {c}, row, row); });
  measure("large/transposed_copy", [&] { a.t().contiguous(); });
  measure("large/cumsum", [&] { a.cumsum(1); });
  measure("large/sort", [&] { a.sort(1); });
  measure("large/topk", [&] { a.topk(10, 1); });
  measure("large/randn", [&] { normal({r, c}); });
  for (int64_t n : {64, 256, 1024}) {
    Tensor x = normal({n + off, n + off});
    measure("dense/mm" + std::to_string(n), [&] { x.mm(x); });
  }
  Tensor q = normal({4, 8, 256 + off, 64});
  measure("dense/attention", [&] { lib::scaled_dot_product_attention(q, q, q, {}, 0.0, true); });
  Tensor image = normal({8, 32, 28 + off, 28 + off}), weight = normal({64, 32, 3, 3});
  measure("dense/conv2d", [&] { lib::conv2d(image, weight); });
}

void mlp_step(const std::string& name, int64_t batch, int64_t in, int64_t hidden) {
  std::vector<Tensor> p{parameter({hidden, in}), parameter({hidden}), parameter({10, hidden}), parameter({10})};
  Tensor x = normal({batch, in}), y = labels(batch, 10);
  measure_step(name, [&] {
    lib::cross_entropy_loss(lib::linear(lib::linear(x, p[0], p[1]).relu(), p[2], p[3]), y).backward();
    sgd(p);
  });
}

void lstm_step(int64_t off) {
  const int64_t batch = 8 + off, d = 32;
  std::vector<Tensor> p{parameter({4 * d, 2 * d}), parameter({4 * d})};
  Tensor xs = normal({32, batch, d});
  measure_step("lstm", [&] {
    Tensor h = lib::zeros({batch, d}, place), cell = h;
    for (int64_t t = 0; t < 32; ++t) {
      auto gate = lib::linear(lib::cat({xs.select(0, t), h}, 1), p[0], p[1]).chunk(4, 1);
      cell = gate[1].sigmoid() * cell + gate[0].sigmoid() * gate[2].tanh();
      h = gate[3].sigmoid() * cell.tanh();
    }
    h.sum().backward();
    sgd(p);
  });
}

void transformer_step(int64_t off) {
  const int64_t batch = 8, time = 64 + off, d = 64, heads = 4, vocabulary = 96;
  std::vector<Tensor> p{parameter({vocabulary, d})};
  for (int layer = 0; layer < 2; ++layer)
    for (const auto& size : {std::vector<int64_t>{3 * d, d}, {d, d}, {4 * d, d}, {d, 4 * d}})
      p.push_back(parameter(size));
  Tensor tokens = labels(batch * time, vocabulary).view({batch, time}), y = labels(batch * time, vocabulary);
  measure_step("transformer", [&] {
    Tensor x = lib::embedding(p[0], tokens);
    for (int w = 1; w < 9; w += 4) {
      auto qkv = lib::linear(lib::layer_norm(x, {d}), p[w])
                     .view({batch, time, 3, heads, d / heads})
                     .permute({2, 0, 3, 1, 4})
                     .unbind(0);
      Tensor mixed = lib::scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], {}, 0.0, true);
      x = x + lib::linear(mixed.transpose(1, 2).reshape({batch, time, d}), p[w + 1]);
      x = x + lib::linear(lib::gelu(lib::linear(lib::layer_norm(x, {d}), p[w + 2])), p[w + 3]);
    }
    lib::cross_entropy_loss(lib::linear(x, p[0]).view({-1, vocabulary}), y).backward();
    sgd(p);
  });
}

}  // namespace

void measure_workloads(int64_t off) {
  small_ops();
  large_ops(off);
  mlp_step("mlp_small", 16 + off, 32, 32);
  mlp_step("mlp_fashion", 64 + off, 784, 128);
  lstm_step(off);
  transformer_step(off);
}
