#include <algorithm>
#include <array>
#include <cstring>

#include <shunt/backends/cpu/convert.h>
#include <shunt/backends/cpu/copies.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/creation.h>

#include "operators_cpu.h"

namespace shunt {
namespace cpu {
namespace {

constexpr int64_t kTile = 16384;

bool is_one_small_run(const Tensor& tensor) { return tensor.is_contiguous() && tensor.numel() <= kGrain; }

Block run_of(const Tensor& tensor, int64_t stride = 1) { return {tensor.raw_data(), tensor.dtype(), 0, stride}; }

// Zeroes each row from a diagonal on, or else before it.
void copy_triangle(const Tensor& self, int64_t diagonal, bool keeps_lower, const Tensor& result) {
  copy_elements(result, self);
  const int64_t rows = self.size(-2);
  const int64_t columns = self.size(-1);
  const int64_t bytes = self.element_size();
  const int64_t first_cut = std::clamp(diagonal, -rows - 1, columns) + (keeps_lower ? 1 : 0);
  parallel_for(self.numel() / columns, columns + 8, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin, row = begin % rows; i < end; ++i, row = row + 1 < rows ? row + 1 : 0) {
      const int64_t cut = std::clamp<int64_t>(first_cut + row, 0, columns);
      std::memset(result.raw_data() + (((i * columns) + (keeps_lower ? cut : 0)) * bytes), 0,
                  (keeps_lower ? columns - cut : cut) * bytes);
    }
  });
}

}  // namespace

void copy_elements(const Tensor& to, const Tensor& from) {
  if (to.numel() == 0) return;
  if (is_one_small_run(to) && from.is_contiguous() && from.numel() == to.numel()) {
    return convert_block(run_of(to), run_of(from), 1, to.numel());
  }
  const std::array<const TensorImpl*, 2> operands{to.impl(), from.impl()};
  LoopNest(operands).for_each_tile(kTile, 1, [](const auto& blocks, int64_t rows, int64_t columns) {
    convert_block(blocks[0], blocks[1], rows, columns);
  });
}

void fill_elements(const Tensor& to, const Scalar& value) {
  if (to.numel() == 0) return;
  alignas(double) std::array<std::byte, sizeof(double)> element{};
  value.store(element.data(), to.dtype());
  const Block repeated{element.data(), to.dtype(), 0, 0};
  if (is_one_small_run(to)) return convert_block(run_of(to), repeated, 1, to.numel());
  const std::array<const TensorImpl*, 1> operands{to.impl()};
  LoopNest(operands).for_each_tile(kTile, 1, [&](const auto& blocks, int64_t rows, int64_t columns) {
    convert_block(blocks[0], repeated, rows, columns);
  });
}

Tensor contiguous_as(const Tensor& tensor, ScalarType dtype) {
  if (tensor.is_contiguous() && tensor.dtype() == dtype) return tensor;
  Tensor copy = allocate({Geometry::contiguous(tensor.sizes()), dtype}, kCPU);
  copy_elements(copy, tensor);
  return copy;
}

Staged::Staged(const Tensor& result, ScalarType dtype) : result_(result) {
  if (!result.is_contiguous() || result.dtype() != dtype)
    aside_ = allocate({Geometry::contiguous(result.sizes()), dtype}, kCPU);
}

}  // namespace cpu

void cpu::copy(const Tensor& /*self*/, const Tensor& src, bool /*non_blocking*/, const Tensor& result) {
  copy_elements(result, src);
}

void cpu::clone(const Tensor& self, std::optional<MemoryFormat> /*memory_format*/, const Tensor& result) {
  copy_elements(result, self);
}

void cpu::to_copy(const Tensor& self, std::optional<ScalarType> /*dtype*/, std::optional<Layout> /*layout*/,
                  std::optional<Device> /*device*/, std::optional<bool> /*pin_memory*/, bool /*non_blocking*/,
                  std::optional<MemoryFormat> /*memory_format*/, const Tensor& result) {
  copy_elements(result, self);
}

void cpu::fill(const Tensor& /*self*/, const Scalar& value, const Tensor& result) { fill_elements(result, value); }

void cpu::fill(const Tensor& /*self*/, const Tensor& value, const Tensor& result) {
  fill_elements(result, first_element(value));
}

void cpu::flip(const Tensor& self, IntArrayRef dims, const Tensor& result) {
  copy_elements(result, window_on(self, reversed(self, dims)));
}

void cpu::tril(const Tensor& self, int64_t diagonal, const Tensor& result) {
  copy_triangle(self, diagonal, true, result);
}

void cpu::triu(const Tensor& self, int64_t diagonal, const Tensor& result) {
  copy_triangle(self, diagonal, false, result);
}

void cpu::checked(const Tensor& self, const Tensor& holds, std::string_view problem, const Tensor& result) {
  const Tensor flags = contiguous_as(holds, kBool);
  if (std::count(flags.raw_data(), flags.raw_data() + flags.numel(), std::byte{0}) > 0) fail("{}", problem);
  copy_elements(result, self);
}

Scalar cpu::first_element(const Tensor& self) {
  if (self.numel() == 0) fail("a tensor of sizes {} has no element", self.sizes());
  return Scalar::load(self.raw_data(), self.dtype());
}

void cpu::cat(TensorList tensors, int64_t dim, const Tensor& result) {
  dim = wrap_dim(dim, result.dim());
  // The result is contiguous, so each tensor is a band of columns in a matrix.
  int64_t inner = 1;
  for (const int64_t size : result.sizes().subspan(dim + 1)) inner *= size;
  const int64_t row_length = result.size(dim) * inner;
  int64_t column = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    const int64_t columns = tensor.size(dim) * inner;
    if (is_one_small_run(tensor)) {
      const Block band{result.raw_data() + (column * result.element_size()), result.dtype(), row_length, 1};
      convert_block(band, {tensor.raw_data(), tensor.dtype(), columns, 1}, dim == 0 ? 1 : tensor.numel() / columns,
                    columns);
    } else {
      copy_elements(
          window_on(result, {{tensor.sizes(), result.strides(), result.storage_offset() + column}, result.dtype()}),
          tensor);
    }
    column += columns;
  }
}

}  // namespace shunt
