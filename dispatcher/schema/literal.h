// A constant as a signature or a sample spells it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <shunt/dispatcher/tensor/scalar.h>

namespace shunt {

struct Literal {
  enum class Kind : std::uint8_t {
    None,
    Number,  // True, 2, 0.5
    String,  // "text"
    Word,    // float32, contiguous_format
    List,    // [1, 2]
    Tensor,  // f32[2, 3], or i64[4](0, 9) with the range of its elements; only in samples
  };

  Kind kind = Kind::None;
  Scalar number;
  std::string text;            // A string, a word, or a tensor's dtype.
  std::vector<Literal> items;  // A list's items, or a tensor's sizes.
  std::vector<Literal> range;  // Empty, or a tensor's least and greatest element.
};

std::string to_string(const Literal& literal);

}  // namespace shunt
