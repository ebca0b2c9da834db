// Pointwise operators of one size as one pass over tiles, with what passes between them kept in the cache.
#pragma once

#include <optional>
#include <vector>

#include <shunt/backends/cpu/elementwise.h>
#include <shunt/backends/cpu/links.h>
#include <shunt/backends/cpu/reductions.h>
#include <shunt/ops/records/fill.h>

namespace shunt::cpu {

// Without loops it is a copy, of a tensor or a number.
struct Arithmetic {
  const ElementLoops* loops = nullptr;
  ElementLinks links{};
};

struct FusedLoop {
  static constexpr std::size_t kMostTensors = 14;
  static constexpr std::size_t kMostInstructions = 32;

  // One of the loop's tensors, or the result of an instruction that is not stored.
  struct Place {
    bool is_tensor;
    std::size_t index;
  };

  struct Instruction {
    Arithmetic arithmetic;
    std::vector<std::optional<Scalar>> numbers;  // For each operand. Where there is none, it is the next of `sources`.
    std::vector<Place> sources;
    Place result;
  };

  // Over the last dimensions of a place, to one more tensor.
  struct Reduction {
    Combine combine;
    Place source;
    int64_t dims;
  };

  // It takes the tensors. Empty if their layouts do not suit the reduction.
  BoxedFill compile() const;

  TensorSpec whole;  // The sizes, the order in which to go through them, and float or double.
  std::vector<TensorSpec> tensors;
  std::vector<Instruction> instructions;
  std::optional<Reduction> reduction;
};

}  // namespace shunt::cpu
