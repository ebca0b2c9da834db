// How kernels are laid over tensors: where elements lie, and which threads share a line of them. It is plain
// arithmetic, and makes no CUDA call.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/tensor/geometry.h>

namespace shunt::cuda {

constexpr int64_t ceil_divide(int64_t count, int64_t each) { return (count + each - 1) / each; }

// The offsets in several tensors at once of the elements of a box, counted with its innermost dimension fastest.
template <int kTensors = 1>
struct Places {
  static constexpr int kMostRank = 8;
  using Offsets = std::array<int64_t, kTensors>;

  // Adds a dimension outside the present ones, merged with the last where it can be.
  void add(int64_t size, Offsets steps) {
    count *= size;
    if (size == 1) return;
    bool merges = rank > 0;
    for (int k = 0; merges && k < kTensors; ++k) merges = steps[k] == strides[rank - 1][k] * sizes[rank - 1];
    if (merges) {
      sizes[rank - 1] *= size;
      return;
    }
    if (rank == kMostRank) unsupported("on cuda, at most {} dimensions may be left once adjacent ones merge", rank);
    sizes[rank] = size;
    strides[rank++] = steps;
  }

  constexpr Offsets operator[](int64_t index) const {
    Offsets offsets{};
    int d = 0;
    for (; d + 1 < rank; ++d) {
      const int64_t outer = index / sizes[d];
      for (int k = 0; k < kTensors; ++k) offsets[k] += (index - (outer * sizes[d])) * strides[d][k];
      index = outer;
    }
    for (int k = 0; k < kTensors; ++k) offsets[k] += index * strides[d][k];
    return offsets;
  }

  int rank = 0;
  int64_t count = 1;
  std::array<int64_t, kMostRank> sizes{};
  std::array<Offsets, kMostRank> strides{};
};

// The lines along one dimension of a contiguous tensor.
struct Lines {
  Lines(IntArrayRef sizes, int64_t dim) {
    dim = wrap_dim(dim, std::ssize(sizes));
    for (int64_t d = 0; d < std::ssize(sizes); ++d) {
      (d == dim ? length : count) *= sizes[d];
      if (d > dim) stride *= sizes[d];
    }
  }

  constexpr int64_t first(int64_t line) const {
    return stride == 1 ? line * length : (line / stride * length * stride) + (line % stride);
  }

  int64_t count = 1;
  int64_t length = 1;
  int64_t stride = 1;
};

// A team of threads works on each line, and a block has one team or several. Neighbouring threads must read
// neighbouring memory: so they belong to one team, or, where lines lie `across` memory, to neighbouring ones.
struct Teams {
  // The loads that a thread has under way at once.
  static constexpr int kBatch = 8;
  static constexpr int kMostThreads = 1024;
  static constexpr int kLeastThreads = 8;
  static constexpr int kWarp = 32;

  // About as many as fill a large GPU.
  static constexpr int64_t kEnoughThreads = 1 << 18;

  // Where lines are many, a thread takes up to `most_each` elements, since small teams wait less for one another.
  Teams(int64_t line_count, int64_t length, bool strided, int most_threads, int most_each) : lines(line_count) {
    const auto power_of_two = [](int64_t wanted, int least, int most) {
      return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::clamp<int64_t>(wanted, least, most))));
    };
    across = (strided && lines > 1) || (length <= 2 * kBatch && lines > 1024);
    const int side_by_side = across ? power_of_two(lines, 1, kWarp) : 1;
    const int64_t each = std::clamp<int64_t>(lines * length / kEnoughThreads, kBatch, most_each);
    // A team that cannot take its line in one batch is rounded down, so that no thread idles.
    const int64_t wanted = each > kBatch ? (length / each / 2) + 1 : ceil_divide(length, kBatch);
    size = power_of_two(wanted, across ? 1 : kLeastThreads, most_threads / side_by_side);
    per_block = std::max(side_by_side, 128 / size);
  }

  int64_t blocks() const { return ceil_divide(lines, per_block); }
  // Into how many parts to cut each line so that the device is full, where that is worth a second kernel.
  int parts(int64_t length, int64_t resident_threads, bool scattered) const {
    const int64_t batches = length / (int64_t{size} * kBatch);
    if (batches <= (scattered ? 2 : 8)) return 1;
    return static_cast<int>(
        std::clamp<int64_t>(resident_threads / 2 / (lines * size), 1, std::min<int64_t>(batches / 2, 4096)));
  }

  int64_t lines;
  int size;
  int per_block;
  bool across;
};

// The widest unit, up to 16 bytes, that divides all these addresses and byte counts.
template <class... Numbers>
int64_t common_unit(Numbers... numbers) {
  return int64_t{1} << std::countr_zero((std::uint64_t{16} | ... | std::bit_cast<std::uint64_t>(numbers)));
}

}  // namespace shunt::cuda
