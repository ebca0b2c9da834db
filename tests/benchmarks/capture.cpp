// Compiled functions. libtorch runs them eagerly, and capture_peer.py through `torch.compile`.
#include "measure.h"

using lib::Tensor;
using std::int64_t;

namespace {

template <class Function>
void measure_chain(const std::string& name, const Tensor& a, const Tensor& b, const Function& function) {
  const auto chain = captured(function);
  measure("fused/" + name, [&] { chain(a, b); });
#ifndef PEER
  if (!on_gpu && a.numel() > 1 << 16) measure("inductor/" + name, [&] { chain(a, b); });
#endif
}

void measure_first_call([[maybe_unused]] int64_t off) {
#ifndef PEER
  if (on_gpu || std::string("first_call/mlp_small").find(filter) == std::string::npos) return;
  std::vector<Tensor> p{normal({32, 32}), normal({32}), normal({10, 32}), normal({10})};
  for (const Tensor& weight : p) weight.requires_grad_();
  const Tensor x = normal({16 + off, 32});
  const Tensor y = lib::randint(10, {16 + off});
  const auto start = std::chrono::steady_clock::now();
  captured([&] { return lib::cross_entropy_loss(lib::linear(lib::linear(x, p[0], p[1]).relu(), p[2], p[3]), y); })()
      .backward();
  std::printf("first_call/mlp_small %.2f 0\n",
              std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
#endif
}

}  // namespace

void measure_capture(int64_t off) {
  measure_first_call(off);
  const auto mixed = [](const Tensor& a, const Tensor& b) {
    return (((a * b + a).tanh() * 0.5 - b).sigmoid() * a).relu();
  };
  const auto plain = [](const Tensor& a, const Tensor& b) { return (((a * b + a) * 0.5 - b).abs() * a + 1.0).relu(); };
  const Tensor a = normal({1024 + off, 1024 + (3 * off)});
  const Tensor b = normal(a.sizes());
  measure_chain("mixed", a, b, mixed);
  measure_chain("plain", a, b, plain);
  measure_chain("summed", a, b, [](const Tensor& x, const Tensor& y) { return ((x - y) * (x - y) * 0.5).sum({1}); });
  measure_chain("small", normal({8 + off, 8}), normal({8}), mixed);
  measure_chain("one_operator", normal({4, 4}), normal({4, 4}), [](const Tensor& x, const Tensor& y) { return x + y; });
}
