// The product of two blocks that fit the cache, in tiles of registers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <shunt/backends/cpu/gemm.h>

namespace shunt::cpu {

// The cache lines of a block that will be read next. Asking for them one at a time, between multiplications, hides
// the wait for memory.
class Upcoming {
 public:
  Upcoming() = default;
  template <class T>
  Upcoming(Matrix<const T> block, std::int64_t rows, std::int64_t columns) {
    if (block.column_stride != 1) {
      block = block.transposed();
      std::swap(rows, columns);
    }
    run_ = next_ = reinterpret_cast<const std::byte*>(block.data);
    length_ = columns * sizeof(T);
    stride_ = block.row_stride * sizeof(T);
    runs_ = block.column_stride == 1 && columns > 0 ? rows : 0;
  }

  [[gnu::always_inline]] void fetch_line() {
    if (runs_ <= 0) return;
    __builtin_prefetch(next_, 0, 2);
    next_ += kLine;
    if (next_ < run_ + length_) return;
    next_ = run_ += stride_;
    --runs_;
  }

 private:
  static constexpr std::int64_t kLine = 64;

  const std::byte* run_ = nullptr;
  const std::byte* next_ = nullptr;
  std::int64_t length_ = 0;
  std::int64_t stride_ = 0;
  std::int64_t runs_ = 0;
};

// The rows of b are contiguous.
template <class T>
void multiply_in_tiles(const Product<T>& product, Upcoming upcoming);

}  // namespace shunt::cpu
