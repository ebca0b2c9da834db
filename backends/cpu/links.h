// Pointwise arithmetic on floats that stays in registers from one operator to the next. Each link works on a stripe of
// eight vectors and hands it to the next as its arguments, so only what is needed later is ever stored.
#pragma once

#include <array>
#include <cstdint>

#include <shunt/backends/cpu/loop_nest.h>
#include <shunt/dispatcher/operator.h>

namespace shunt::cpu {

struct Link {
  ErasedFunction run;
  // For each operand but the one that is handed on: which of the rows it lies in, or its number.
  std::array<std::uint8_t, kMaxOperands> rows{};
  std::array<float, kMaxOperands> numbers{};
};

// An operator's link for its first operand in the registers, and for its second. Null where there is none.
using ElementLinks = std::array<ErasedFunction, 2>;

// Those that are the same for all operators.
struct LinkEnds {
  ErasedFunction load;
  ErasedFunction repeat;  // A number.
  ErasedFunction store;
  ErasedFunction end;
  int64_t stripe;  // In elements.
  // `count` is a multiple of the stripe.
  void (*run)(const Link* first, float* const* rows, int64_t count);
};

const LinkEnds& link_ends();

}  // namespace shunt::cpu
