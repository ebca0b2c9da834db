// Matrix products in the shapes and layouts that training and inference have.
#include "measure.h"

using lib::Tensor;

void measure_products(std::int64_t off) {
  const auto product = [](const std::string& name, const Tensor& a, const Tensor& b) {
    measure("products/" + name, [&] { a.matmul(b); });
  };
  const auto matrix = [&](std::int64_t rows, std::int64_t columns) { return normal({rows + off, columns + off}); };
  product("mm16x32x32", matrix(16, 32), matrix(32, 32));
  product("mm_right_transposed", matrix(64, 784), matrix(128, 784).t());
  product("mm_left_transposed", matrix(64, 128).t(), matrix(64, 784));
  product("mm_tall", matrix(4096, 96), matrix(96, 10));
  product("mm_deep", matrix(48, 8192), matrix(8192, 48));
  product("mm_float64", matrix(384, 384).to(lib::kDouble), matrix(384, 384).to(lib::kDouble));
  product("row_by_matrix", normal({1, 768 + off}), matrix(768, 2304));
  product("row_by_transposed", normal({1, 768 + off}), matrix(2304, 768).t());
  product("matrix_by_vector", matrix(1024, 1024), normal({1024 + off}));
  product("bmm", normal({32, 64 + off, 16}), normal({32, 64 + off, 16}).transpose(1, 2));
}
