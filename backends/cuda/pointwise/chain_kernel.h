// The kernel for a chain: its launch shape, its parameters and its source. This makes no CUDA call.
#pragma once

#include <cstdint>
#include <string>

#include <shunt/backends/cuda/pointwise/chain.h>
#include <shunt/backends/cuda/pointwise/spread.h>

namespace shunt::cuda {

class ChainKernel {
 public:
  static constexpr int kThreads = 256;
  // Up to this many elements, a thread for each still leaves the device half idle.
  static constexpr int64_t kMostForOneLane = 1 << 16;

  explicit ChainKernel(const Chain& chain);

  unsigned blocks() const;
  // Equal for two chains exactly when their sources are.
  Few<std::uint16_t, 32> key() const;
  // Its kernel is named `chain`.
  std::string source() const;

  // The kernel's parameter: the count of elements, and the size of each dimension; then each tensor
  // that is read or stored, as its address and strides; then the bits of each number. Dimensions are innermost first.
  // If it divides, an Alarm follows as a second parameter.
  Few<int64_t, 48> words;
  int rank = 0;
  int lanes = 1;  // The elements of each thread.
  Spread spread = Spread::Apart;
  bool wide = false;  // Whether offsets need 64 bits.
  bool divides = false;

 private:
  // An input or a stored result.
  struct Access {
    const Elements* elements;
    Few<int64_t> strides;
    bool as_vector = false;
    std::size_t word = 0;
  };

  void merge_dimensions();
  void choose_lanes();
  void try_squares();
  void write_words();
  const Access& access_to(const Elements& elements) const;
  std::string statement(std::size_t step) const;

  const Chain& chain_;
  Few<Access> accesses_;
  std::size_t first_result_ = 0;
  std::size_t first_number_word_ = 0;
  Few<int64_t> sizes_;
  int64_t total_ = 1;
};

}  // namespace shunt::cuda
