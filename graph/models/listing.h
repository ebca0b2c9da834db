// An exported program as calls on numbered slots. A slot holds a tensor or a number, such as a size, so one listing
// serves inputs of many sizes. Internal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <shunt/dispatcher/operator.h>
#include <shunt/graph/json_reader.h>
#include <shunt/graph/models/named_tensors.h>
#include <shunt/graph/models/numbers.h>

namespace shunt::exported {

using Slot = std::uint32_t;

// A constant, unless it has a slot.
struct Item {
  Value constant;
  std::optional<Slot> slot;
};

struct Argument {
  std::vector<Item> items;
  bool is_list = false;
  bool is_number = false;
};

struct Step {
  std::string name;
  const Operator* op = nullptr;
  NumberFunction function = nullptr;  // In the place of `op`.
  std::vector<Argument> arguments;
  std::vector<std::optional<Slot>> results;  // With lists flattened.
  bool no_grad = false;
  std::vector<Slot> last_reads;
};

struct Input {
  // It is factor * symbol + offset. A fixed one has no symbol. The bounds are the symbol's.
  struct Size {
    std::string symbol;
    int64_t least = 0;
    int64_t most = INT64_MAX;
    int64_t factor = 1;
    int64_t offset = 0;
  };

  std::string name;
  Slot slot;
  ScalarType dtype = kLong;
  std::vector<Size> sizes;
  bool is_number = false;  // It is given as a tensor without dimensions.
};

struct Listing {
  struct Named {
    std::string name;
    Slot slot;
  };
  struct Output {
    std::string name;
    Item item;
  };
  // At the end, a value is copied to an input or to a part of the state.
  struct Update {
    Slot target;
    Slot value;
  };

  Slot slots = 0;
  std::vector<Input> inputs;
  std::vector<Named> state;
  std::vector<std::string> parameters;  // Those of the state that are no buffers or constants.
  std::vector<Step> steps;
  std::vector<Output> outputs;
  std::vector<Update> updates;
};

// If operators are missing, one error names them all.
Listing read_listing(const JsonReader& program);

// Lets slots go after their last reads, and frees views of the strides that PyTorch's kernels happened to give.
void refine(Listing& listing);

}  // namespace shunt::exported
