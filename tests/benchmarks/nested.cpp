// Nested tensors. PyTorch has them in Python, so nested_peer.py times its side; here libtorch has the padded block.
#include <algorithm>
#include <vector>

#include "measure.h"

using lib::Tensor;
using std::int64_t;

namespace {

constexpr int64_t kHeads = 4;

struct Shape {
  // The same in nested_peer.py.
  int64_t length(int64_t row) const { return shortest + (row * 37 % (longest - shortest + 1)); }

  std::string group;
  int64_t rows;
  int64_t shortest;
  int64_t longest;
  int64_t features;
};

Tensor heads_of(const Tensor& x) { return x.unflatten(2, {kHeads, x.size(2) / kHeads}).transpose(1, 2); }

// Forward and backward. The mask is for padded rows.
void block(const Shape& shape, const Tensor& x, const std::optional<Tensor>& mask) {
  const int64_t d = shape.features;
  std::vector<Tensor> p;
  for (const auto& size :
       {std::vector{3 * d, d}, {3 * d}, {d, d}, {d}, {4 * d, d}, {4 * d}, {d, 4 * d}, {d}, {d}, {d}, {d}, {d}})
    p.push_back((normal(size) * 0.05).requires_grad_(true));
  const Tensor input = x.detach().requires_grad_(true);
  const Tensor cotangent = lib::ones_like(x);
  measure(shape.group + "/block", [&] {
    const auto qkv = lib::linear(lib::layer_norm(input, {d}, p[8], p[9]), p[0], p[1]).chunk(3, 2);
    const Tensor mixed = lib::scaled_dot_product_attention(heads_of(qkv[0]), heads_of(qkv[1]), heads_of(qkv[2]), mask);
    const Tensor h = input + lib::linear(mixed.transpose(1, 2).flatten(2), p[2], p[3]);
    const Tensor y =
        h + lib::linear(lib::gelu(lib::linear(lib::layer_norm(h, {d}, p[10], p[11]), p[4], p[5])), p[6], p[7]);
    y.backward(cotangent);
  });
}

#ifdef PEER
void measure_shape(const Shape& shape) {
  const Tensor mask = lib::zeros({shape.rows, 1, 1, shape.longest}, place.dtype(lib::kBool));
  for (int64_t row = 0; row < shape.rows; ++row) mask[row].slice(2, 0, shape.length(row)).fill_(true);
  block(shape, normal({shape.rows, shape.longest, shape.features}), mask);
}
#else
void measure_shape(const Shape& shape) {
  std::vector<Tensor> rows;
  for (int64_t row = 0; row < shape.rows; ++row) rows.push_back(normal({shape.length(row), shape.features}));
  const Tensor x = shunt::nested_tensor(rows);
  const Tensor y = x.clone();
  const Tensor heads = heads_of(x);
  const Tensor weight = normal({shape.features, shape.features});
  const Tensor bias = normal({shape.features});
  const auto timed = [&](const char* name, const auto& f) { measure(shape.group + "/" + name, f); };
  timed("attention", [&] { shunt::scaled_dot_product_attention(heads, heads, heads); });
  timed("reshape", [&] { x.reshape({shape.rows, -1, kHeads, shape.features / kHeads}); });
  timed("sum_ragged", [&] { x.sum(1); });
  timed("linear", [&] { shunt::linear(x, weight, bias); });
  timed("softmax", [&] { x.softmax(2); });
  timed("softmax_ragged", [&] { x.softmax(1); });
  timed("add", [&] { x + y; });
  timed("layer_norm", [&] { shunt::layer_norm(x, shape.features, bias, bias); });
  timed("from_list", [&] { shunt::nested_tensor(rows); });
  timed("to_padded", [&] { x.to_padded_tensor(0); });
  timed("unbind", [&] { x.unbind(); });
  block(shape, x, std::nullopt);
}
#endif

}  // namespace

void measure_nested(int64_t off) {
  measure_shape({"nested", 256 + off, 4, 63 + off, 64});
  measure_shape({"nested_long", 48 + off, 20, 300 + off, 96});
}
