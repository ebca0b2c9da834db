// Walking several strided tensors in step: the one loop skeleton of copies and pointwise operators.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include <shunt/backends/cpu/threads.h>
#include <shunt/dispatcher/tensor/tensor_base.h>

namespace shunt::cpu {

// A rectangle of elements. Strides count elements.
struct Block {
  std::byte* data;
  ScalarType dtype;
  int64_t row_stride;
  int64_t column_stride;
};

inline constexpr std::size_t kMaxOperands = 6;
inline constexpr std::size_t kMostFusedOperands = 16;

// Where a tile begins, and how large it is.
struct Tile {
  int64_t plane;
  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;
};

// Operand 0 is the result, and the others broadcast to it. The dimensions are put in the result's memory order
// and merged where they can be. The innermost two are cut into tiles, and the tiles are shared among threads.
template <std::size_t kMost>
class BasicLoopNest {
 public:
  // The operands must outlive it. A null one is a number, which stays in one place.
  explicit BasicLoopNest(std::span<const TensorImpl* const> operands);

  // Calls `visit(tile)` for each. `most` bounds a tile's elements, and `cost` is the work of one.
  template <class Visit>
  void for_each_place(int64_t most, int64_t cost, const Visit& visit) const {
    if (rank_ == 2 && rows() * columns() <= most) return visit(Tile{0, 0, 0, rows(), columns()});
    const int64_t width = tile_width(most);
    const int64_t height = std::min({rows(), most / width, lengthened_ ? kLengthenedRows : most});
    const int64_t across = (columns() + width - 1) / width;
    const int64_t down = (rows() + height - 1) / height;
    parallel_for(planes_ * down * across, width * height * cost, [&](int64_t begin, int64_t end) {
      // The rows of such planes lie among each other, so each band of them is finished while it is in the cache.
      for (; lengthened_ && begin < end; ++begin) {
        const int64_t row = begin / planes_ * height;
        visit(Tile{begin % planes_, row, 0, std::min(height, rows() - row), width});
      }
      int64_t column = begin % across * width;
      int64_t row = begin / across % down * height;
      int64_t plane = begin / across / down;
      for (int64_t tile = begin; tile < end; ++tile) {
        visit(Tile{plane, row, column, std::min(height, rows() - row), std::min(width, columns() - column)});
        column += width;
        if (column < columns()) continue;
        column = 0;
        row += height;
        if (row < rows()) continue;
        row = 0;
        ++plane;
      }
    });
  }

  // The same with `visit(blocks, rows, columns)`, and a block for each operand.
  template <class Visit>
  void for_each_tile(int64_t most, int64_t cost, const Visit& visit) const {
    for_each_place(most, cost, [&](const Tile& tile) {
      std::array<Block, kMost> blocks;
      locate(operands_.data(), tile, blocks.data());
      visit(blocks, tile.rows, tile.columns);
    });
  }

  // In any tensors that have the operands' layouts.
  void locate(const TensorImpl* const* tensors, const Tile& tile, Block* blocks) const;

  int64_t columns() const { return sizes_[0]; }
  int64_t rows() const { return sizes_[1]; }
  // Whether planes, rows and columns follow each other as the result's elements do.
  bool is_in_order() const { return !crosswise_ && !lengthened_; }
  // An operand that runs down the rows needs tiles that are tall enough to use its cache lines whole.
  int64_t tile_width(int64_t most) const {
    if (!crosswise_) return std::min(columns(), most);
    const int64_t wanted = std::max(kCrosswiseWidth, most / std::min(rows(), kCrosswiseRows));
    return std::min(columns(), wanted / kCrosswiseWidth * kCrosswiseWidth);
  }

  bool has_adjacent_columns(std::size_t first, std::size_t count) const {
    return std::ranges::count(std::span(strides_[0]).subspan(first, count), 1) == static_cast<std::ptrdiff_t>(count);
  }
  // Whether rows have at least that many elements, which in every operand are adjacent or one and the same.
  bool has_runs_of(int64_t length) const {
    return sizes_[0] >= length && std::all_of(strides_[0].begin(), strides_[0].begin() + operands_.size(),
                                              [](int64_t stride) { return stride <= 1; });
  }

 private:
  static constexpr int64_t kCrosswiseRows = 32;
  static constexpr int64_t kCrosswiseWidth = 16;
  static constexpr int64_t kSmallPlane = 48;
  static constexpr int64_t kLengthenedRows = 256;
  using Strides = std::array<int64_t, kMost>;

  void add_dimension(int64_t dim);
  void bring_crosswise_dimension_second();
  void bring_longest_dimension_second();
  void swap_with_second(std::size_t dim);

  std::span<const TensorImpl* const> operands_;
  std::size_t rank_ = 0;  // At least 2.
  int64_t planes_ = 1;    // The product of all sizes but the first two.
  bool crosswise_ = false;
  bool lengthened_ = false;
  // Innermost first. A size of 1 is left out, so no tensor has more of them than an int64 has bits.
  std::array<int64_t, kMaxRank> sizes_;
  std::array<Strides, kMaxRank> strides_;
};

using LoopNest = BasicLoopNest<kMaxOperands>;

inline std::byte* first_byte(const TensorImpl& tensor) {
  return tensor.storage->data() + (tensor.spec.geometry.offset * element_size(tensor.spec.dtype));
}

}  // namespace shunt::cpu
