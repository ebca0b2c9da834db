// Sizes that fill a GPU, and are many times its cache.
#include "measure.h"

using lib::Tensor;
using std::int64_t;

namespace {

// `passes` is how many times the bytes of `a` must move at the least.
void bandwidth(int64_t off, lib::ScalarType dtype, const std::string& suffix) {
  const Tensor a = normal({32768 + off, 4096 + (3 * off)}).to(dtype);
  const Tensor b = normal(a.sizes()).to(dtype);
  const Tensor row = normal({a.size(1)}).to(dtype);
  const auto streaming = [&](const std::string& name, double passes, const auto& f) {
    measure("bandwidth/" + name + suffix, f, passes * static_cast<double>(a.nbytes()));
  };
  streaming("copy", 2, [&] { b.copy_(a); });
  streaming("add", 3, [&] { a + b; });
  streaming("add_broadcast", 2, [&] { a + row; });
  streaming("gelu", 2, [&] { lib::gelu(a); });
  streaming("sum_all", 1, [&] { a.sum(); });
  streaming("sum_rows", 1, [&] { a.sum({1}); });
  streaming("sum_columns", 1, [&] { a.sum({0}); });
  streaming("amax_rows", 1, [&] { a.amax({1}); });
  streaming("argmax_rows", 1, [&] { a.argmax(1); });
  const auto along_rows = [&](const std::string& name, const auto& f) {
    measure("rows/" + name + suffix, f, 2 * static_cast<double>(a.nbytes()));
  };
  along_rows("softmax", [&] { a.softmax(1); });
  along_rows("layer_norm", [&] { lib::layer_norm(a, {a.size(1)}, row, row); });
  along_rows("cumsum", [&] { a.cumsum(1); });
  along_rows("transposed_copy", [&] { a.t().contiguous(); });
}

void heavy(int64_t off, lib::ScalarType dtype, const std::string& suffix) {
  const auto made = [&](lib::IntArrayRef sizes) { return normal(sizes).to(dtype); };
  const auto with_backward = [&](const std::string& name, const std::vector<Tensor>& leaves, const auto& f) {
    for (const Tensor& leaf : leaves) leaf.requires_grad_(true);
    const Tensor cotangent = lib::ones_like(f());
    measure("heavy/" + name + "_backward" + suffix, [&] {
      f().backward(cotangent);
      for (const Tensor& leaf : leaves) leaf.mutable_grad() = Tensor();
    });
  };
  const Tensor square = made({4096 + (8 * off), 4096 + (8 * off)});
  const Tensor bias = made({square.size(0)});
  measure("big_products/mm" + suffix, [&] { square.mm(square); });
  measure("big_products/linear" + suffix, [&] { lib::linear(square, square, bias); });
  const Tensor batch = made({64, 512 + (8 * off), 512});
  measure("big_products/bmm" + suffix, [&] { batch.bmm(batch.transpose(1, 2)); });

  const Tensor q = made({8, 16, 1024 + off, 64});
  const auto attend = [&] { return lib::scaled_dot_product_attention(q, q, q, {}, 0.0, true); };
  measure("heavy/attention" + suffix, attend);
  with_backward("attention", {q}, attend);
  const Tensor image = made({64, 64, 56 + off, 56});
  const Tensor filter = made({64, 64, 3, 3});
  const Tensor channel = normal({64});
  with_backward("conv2d", {image, filter}, [&] { return lib::conv2d(image, filter, {}, 1, 1); });
  with_backward("batch_norm", {image, channel},
                [&] { return lib::batch_norm(image, channel, channel, {}, {}, true, 0.1, 1e-5, true); });
  const Tensor rows = made({16384 + off, 1024});
  const Tensor scale = made({1024});
  with_backward("layer_norm", {rows, scale}, [&] { return lib::layer_norm(rows, {1024}, scale, scale); });
  const Tensor scores = made({2048 + off, 50257});
  const Tensor words = lib::randint(50257, {scores.size(0)}, place.dtype(lib::kLong));
  with_backward("cross_entropy", {scores}, [&] { return lib::cross_entropy_loss(scores, words); });
  const Tensor table = made({50257, 768});
  with_backward("embedding", {table}, [&] { return lib::embedding(table, words); });
}

}  // namespace

void measure_gpu(int64_t off) {
  bandwidth(off, lib::kFloat, "");
  bandwidth(off, lib::kBFloat16, "_bf16");
  heavy(off, lib::kFloat, "");
  heavy(off, lib::kBFloat16, "_bf16");
}
