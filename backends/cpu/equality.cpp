// `equal`, which stops at the first tile that differs.
#include <algorithm>
#include <array>
#include <atomic>

#include <shunt/backends/cpu/convert.h>
#include <shunt/backends/cpu/copies.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/operand.h>

#include "operators_cpu.h"

namespace shunt {
namespace {

constexpr int64_t kTile = 2048;

// Tiles follow the first tensor's layout.
template <class T>
bool all_equal(const Tensor& self, const Tensor& other) {
  const std::array<const TensorImpl*, 2> operands{self.impl(), other.impl()};
  std::atomic<bool> equal = true;
  const cpu::LoopNest nest(operands);
  nest.for_each_place(kTile, 1, [&](const cpu::Tile& tile) {
    if (!equal.load(std::memory_order_relaxed)) return;
    std::array<cpu::Block, 2> blocks;
    nest.locate(operands.data(), tile, blocks.data());
    std::array<std::array<T, kTile>, 2> runs;
    for (std::size_t k = 0; k < 2; ++k) {
      cpu::convert_block({reinterpret_cast<std::byte*>(runs[k].data()), scalar_type_of<T>, tile.columns, 1}, blocks[k],
                         tile.rows, tile.columns);
    }
    // Without an early exit, the loop vectorizes.
    int differ = 0;
    for (int64_t i = 0; i < tile.rows * tile.columns; ++i) differ |= runs[0][i] == runs[1][i] ? 0 : 1;
    if (differ != 0) equal = false;
  });
  return equal;
}

}  // namespace

bool cpu::equal(const Tensor& self, const Tensor& other) {
  if (self.sizes() != other.sizes()) return false;
  if (self.numel() == 0) return true;
  const ScalarType common = result_type({self, other});
  // A loop nest passes only once along a dimension in which its first operand repeats.
  const auto prepared = [&](const Tensor& tensor) {
    const bool repeats = std::ranges::count(tensor.strides(), 0) > 0;
    return tensor.dtype() == common && !repeats ? tensor : contiguous_as(tensor, common);
  };
  return visit_lanes(common, [&]<class T>() { return all_equal<T>(prepared(self), prepared(other)); });
}

}  // namespace shunt
