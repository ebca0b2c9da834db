// Running one operator's arithmetic over operands of any dtypes and strides.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <shunt/backends/cpu/loop_nest.h>
#include <shunt/ops/core/operand.h>

namespace shunt::cpu {

// Adjacent elements of the loop's type, or one of them for the whole row.
struct Stream {
  const void* data;
  bool repeats;
  bool is_widened = false;  // To a loop over halves, a number comes as a float, and so keeps its digits.
};

using ElementLoop = void (*)(void* result, const Stream* inputs, int64_t count);

struct ElementLoops {
  // For int32, int64, float and double. Null where the arithmetic does not compile for that type.
  std::array<ElementLoop, 4> by_type;
  ElementLoop for_bytes;                  // Spares uint8 and bool the way through int32, where it compiles.
  std::array<ElementLoop, 2> for_halves;  // These convert float16 and bfloat16 in registers, where the target can.
  bool gives_bool;                        // It computes in the operands' promoted type, and not in the result's.
};

// What is not already a run of the loop's type goes through a buffer, a tile at a time.
void run_elementwise(const ElementLoops& loops, Operands operands, const Tensor& result);

// The same for one tile. Its blocks are the result's and each operand's, of which those of numbers are not read.
using TileLoop = std::function<void(const std::array<Block, kMaxOperands>& blocks, int64_t rows, int64_t columns)>;
TileLoop tile_loop(const ElementLoops& loops, std::span<const std::optional<Scalar>> numbers, ScalarType dtype);

}  // namespace shunt::cpu
