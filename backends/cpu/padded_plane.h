// A plane is one group of one sample of a convolution's input. This lays it out so that a loop over its windows tests
// no bound and reads adjacent elements: it is padded, and with a stride of s each row becomes its columns 0, s, 2s,
// ..., then 1, s + 1, ..., and so on.
#pragma once

#include <algorithm>

#include <shunt/backends/cpu/offsets.h>
#include <shunt/ops/shapes/windows.h>

namespace shunt::cpu {

class PaddedPlane {
 public:
  PaddedPlane(IntArrayRef input, IntArrayRef weight, const Convolution& convolution);

  // Zeros, with room for a vector after the last element.
  Tensor make_buffer(ScalarType dtype) const;
  // Between such a buffer and one plane of a contiguous tensor of its dtype.
  void pad(const Tensor& buffer, const Tensor& images, int64_t plane) const { move(buffer, images, plane, true); }
  void unpad(const Tensor& buffer, const Tensor& images, int64_t plane) const { move(buffer, images, plane, false); }

  // Calls `visit(column, offset, count)` for the pieces of lines that make up some positions.
  template <class Visit>
  [[gnu::always_inline]] void for_each_piece(int64_t first, int64_t width, const Visit& visit) const {
    int64_t place = first % line_length;
    for (int64_t column = 0, line = first / line_length; column < width; ++line, place = 0) {
      const int64_t count = std::min(line_length - place, width - column);
      visit(column, lines[line] + place, count);
      column += count;
    }
  }

  Offsets taps{0};   // From a window's start to each of its elements.
  Offsets lines{0};  // To the first window of each line of the output.
  int64_t line_length = 0;
  int64_t size = 0;
  bool is_unchanged = false;  // The plane itself has this layout.

 private:
  // The columns of a row that are a stride apart.
  struct Phase {
    int64_t first;
    int64_t place;
    int64_t count;
    bool is_read;
  };

  void move(const Tensor& buffer, const Tensor& images, int64_t plane, bool inward) const;

  Offsets matrices_{0};  // To each matrix that the last two dimensions make.
  pool::Vector<Phase> phases_;
  int64_t rows_ = 0;
  int64_t columns_;
  int64_t step_;
  int64_t row_stride_ = 0;
};

}  // namespace shunt::cpu
