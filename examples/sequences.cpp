// Trains an attention classifier on sequences of different lengths, without padding or masks.
//
// A sequence is up to 40 digits, one of which is marked. Its class is that digit, so the model must find it.
#include <cmath>
#include <cstdio>
#include <exception>
#include <vector>

#include <shunt/shunt.h>

namespace {

using shunt::Tensor;

constexpr std::int64_t kDigits = 10;
constexpr std::int64_t kFeatures = 32;
constexpr std::int64_t kHeads = 4;

struct Batch {
  Tensor tokens;  // Nested: [sequences, ragged].
  Tensor labels;
};

Batch draw_batch(std::int64_t count) {
  const Tensor lengths = shunt::randint(3, 41, {count});
  const Tensor offsets = shunt::constant_pad_nd(lengths.cumsum(0), {1, 0});
  const Tensor digits = shunt::randint(kDigits, {offsets[-1].item<std::int64_t>()});
  const Tensor marked = offsets.slice(0, 0, -1) + (shunt::randint(1 << 20, {count}) % lengths);
  const Tensor labels = digits.index({marked});
  digits.index_put_({marked}, labels + kDigits);
  return {shunt::nested_tensor_from_jagged(digits, offsets), labels};
}

Tensor weights(std::int64_t outputs, std::int64_t inputs) {
  return (shunt::randn({outputs, inputs}) / std::sqrt(inputs)).requires_grad_();
}

struct Model {
  Tensor scores(const Tensor& tokens) const {
    const Tensor x = shunt::layer_norm(shunt::embedding(table, tokens), kFeatures);
    // [sequences, heads, ragged, features], three times.
    const std::vector<Tensor> qkv = shunt::linear(x, project).unflatten(2, {3, kHeads, -1}).transpose(1, 3).unbind(2);
    const Tensor mixed = shunt::scaled_dot_product_attention(qkv[0], qkv[1], qkv[2]).transpose(1, 2).flatten(2);
    // The mean over the ragged dimension is dense.
    return shunt::linear(mixed.mean(1), classify);
  }

  Tensor table = weights(2 * kDigits, kFeatures);
  Tensor project = weights(3 * kFeatures, kFeatures);
  Tensor classify = weights(kDigits, kFeatures);
};

}  // namespace

int main() try {
  const Model model;
  const std::vector parameters{model.table, model.project, model.classify};
  for (int step = 1; step <= 300; ++step) {
    const Batch batch = draw_batch(64);
    const Tensor loss = shunt::cross_entropy_loss(model.scores(batch.tokens), batch.labels);
    const std::vector<Tensor> gradients = shunt::autograd::grad(loss, parameters);
    const shunt::NoGradGuard no_grad;
    for (std::size_t i = 0; i < parameters.size(); ++i) parameters[i].sub_(gradients[i], 0.2);
    if (step % 50 == 0) std::printf("step %3d  loss %.3f\n", step, loss.item<double>());
  }
  const shunt::InferenceMode inference;
  const Batch test = draw_batch(1000);
  std::printf("test accuracy: %.3f\n",
              (model.scores(test.tokens).argmax(1) == test.labels).mean(shunt::kDouble).item<double>());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
