// The real tensors that a trace stands on: where each call finds them, and what they must be like.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <shunt/ops/nested/handle.h>

namespace shunt::capture {

// What a trace takes for granted of its inputs' layouts.
enum class Exactness : std::uint8_t {
  Sizes,    // Nothing. What it writes to overlaps no other input.
  Strides,  // Also their strides.
  Places,   // Also their offsets, and which share a storage or a base.
};

struct Input {
  enum class From : std::uint8_t {
    Argument,
    Held,  // By the function itself.
    // These are parts of an earlier input.
    Buffer,
    Base,
    Gradient,
  };

  Input(const Tensor& real, From source, std::size_t number);

  // Whether it has a stand-in with a window of its own.
  bool is_own() const { return defined && !components && !same_as; }

  From from;
  std::size_t index;  // Of the argument, or of that input.
  Tensor held;
  bool is_fresh = false;  // The function made it, and may change it or hand it on, so each call gets a copy.

  bool defined;
  TensorSpec spec;
  Device device;
  nested::Components::Shared components;
  bool requires_grad;
  bool is_leaf;
  std::optional<std::size_t> same_as;
  bool written = false;
  bool gains_history = false;
  bool gradient_read = false;

  // These count only for `Places`.
  std::size_t storage_bytes;
  std::size_t first_on_storage = 0;
  bool is_view;
  bool follows_base;
};

// Why a trace does not serve a call.
struct Miss {
  std::string text() const;

  const char* what;
  const Input* input = nullptr;
  Tensor found;
  bool of_strides = false;
};

struct Inputs {
  // Finds the tensors of one call, and checks all but their strides.
  std::optional<Miss> gather(TensorList arguments, pool::Vector<Tensor>& found) const;
  // The first of them whose strides are not the traced ones.
  std::optional<Miss> check_strides(TensorList found) const;
  std::optional<Miss> check_aliasing(TensorList found) const;

  std::vector<Input> all;
  Exactness exactness = Exactness::Sizes;
  bool differentiates = false;  // Whether the function itself runs backward.
};

}  // namespace shunt::capture
