// The chip computes on float32 matrices. Each kernel queues a command and returns, or leaves the call to the CPU.
#include <algorithm>

#include "memory.h"
#include "operators_sim.h"

namespace shunt::sim {
namespace {

template <class... Tensors>
bool suit_chip(const Tensors&... tensors) {
  return ((tensors.dtype() == kFloat && tensors.dim() <= 2 && !tensors.is_cpu() && tensors.numel() > 0) && ...);
}

// What a command knows of a tensor. It holds no tensor, since the queue's order keeps the block alive.
class Matrix {
 public:
  // It repeats along each dimension of size 1.
  explicit Matrix(const Tensor& tensor)
      : rows(tensor.dim() == 2 ? tensor.size(0) : 1),
        columns(tensor.dim() > 0 ? tensor.size(-1) : 1),
        row_step(rows > 1 ? tensor.stride(0) : 0),
        step(columns > 1 ? tensor.stride(-1) : 0),
        block_(handle_of(tensor.storage()->data())),
        offset_(tensor.storage_offset()) {}

  float* first(Chip::Memory& memory) const { return reinterpret_cast<float*>(memory.at(block_).data()) + offset_; }

  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t step;

 private:
  ::sim::Handle block_;
  int64_t offset_;
};

void submit(const Tensor& result, Chip::Command command) {
  const BackendUse backend(result.device().backend());
  static_cast<Memory&>(*backend->allocator).chip(result.device().index()).submit(std::move(command));
}

template <class Function>
void combine(const Tensor& left, const Tensor& right, const Tensor& result, Function function) {
  submit(result, [function, a = Matrix(left), b = Matrix(right), c = Matrix(result)](Chip::Memory& memory) {
    const float* x = a.first(memory);
    const float* y = b.first(memory);
    float* z = c.first(memory);
    for (int64_t i = 0; i < c.rows; ++i, x += a.row_step, y += b.row_step, z += c.row_step) {
      for (int64_t j = 0; j < c.columns; ++j) z[j * c.step] = function(x[j * a.step], y[j * b.step]);
    }
  });
}

}  // namespace

void add(const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& result) {
  if (!suit_chip(self, other, result)) return fill_on_cpu("add.Tensor", {self, other, alpha, result});
  combine(self, other, result, [factor = alpha.to<float>()](float x, float y) { return x + (factor * y); });
}

void relu(const Tensor& self, const Tensor& result) {
  if (!suit_chip(self, result)) return fill_on_cpu("relu", {self, result});
  combine(self, self, result, [](float x, float /*same*/) { return x < 0 ? 0 : x; });
}

void threshold_backward(const Tensor& grad_output, const Tensor& self, const Scalar& threshold, const Tensor& result) {
  if (!suit_chip(grad_output, self, result))
    return fill_on_cpu("threshold_backward", {grad_output, self, threshold, result});
  combine(grad_output, self, result,
          [least = threshold.to<float>()](float grad, float x) { return x <= least ? 0 : grad; });
}

void multiply(const Tensor& self, const Tensor& mat2, const Tensor& result) {
  if (!suit_chip(self, mat2, result)) return fill_on_cpu("mm", {self, mat2, result});
  submit(result, [a = Matrix(self), b = Matrix(mat2), c = Matrix(result)](Chip::Memory& memory) {
    const float* x = a.first(memory);
    const float* y = b.first(memory);
    float* z = c.first(memory);
    std::vector<float> row(c.columns);
    for (int64_t i = 0; i < c.rows; ++i) {
      std::ranges::fill(row, 0);
      for (int64_t k = 0; k < a.columns; ++k) {
        const float factor = x[(i * a.row_step) + (k * a.step)];
        for (int64_t j = 0; j < c.columns; ++j) row[j] += factor * y[(k * b.row_step) + (j * b.step)];
      }
      for (int64_t j = 0; j < c.columns; ++j) z[(i * c.row_step) + (j * c.step)] = row[j];
    }
  });
}

}  // namespace shunt::sim
