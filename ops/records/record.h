// One YAML record as data, and the definition of its operator with all that follows from it.
// Generated code is the only caller.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include <shunt/dispatcher/registration.h>
#include <shunt/ops/autograd/derivative.h>

namespace shunt {

// What a kernel that fills an output tolerates in that output, beyond fresh memory laid out as the shape rule says.
enum class Overwrites : std::uint8_t {
  Nothing,
  Self,        // It may be `self`, with any strides.
  Any,         // It may have any strides, and be any of the inputs: each element depends only on its counterparts.
  Repeatedly,  // It may even overlap itself: every element gets the same value.
};

// What, besides sizes, decides a view.
enum class ViewReads : std::uint8_t {
  Sizes,    // It exists for any strides.
  Strides,  // It is refused for some strides; where it exists, it has the same elements.
  Storage,  // It addresses the storage itself.
};

// How an operator takes nested tensors. See ops/nested/rules.h.
enum class NestedRule : std::uint8_t {
  None,
  Own,  // Through kernels of its own, or through its composite as it is.
  Pointwise,
  Along,
  Each,
};

struct Record {
  Location where;
  std::string_view schema;
  std::string_view doc;
  std::initializer_list<std::string_view> samples;

  // The signatures of the derived forms that it has.
  std::string_view inplace;
  std::string_view out;
  std::string_view copy;
  std::string_view scatter;

  Overwrites overwrites = Overwrites::Nothing;
  std::string_view element;  // The arithmetic of a pointwise operator.
  bool transfers = false;    // Whether its tensors may be on different devices.
  ViewReads reads = ViewReads::Sizes;
  bool tracked = true;  // Whether autograd ties the view to its base.
  NestedRule nested = NestedRule::None;

  std::optional<autograd::Derivative> derivative;
  std::optional<autograd::Derivative> nested_derivative;
};

// The operators of one record, while they are being defined.
struct Forms {
  Forms(const Record& record, std::any rule);

  // Registers a kernel for a form, if the record has that form. Of these, nested tensors reach only Autograd's.
  void add(const Operator* form, DispatchKey key, Implementation kernel);
  // For the operator and its in-place and `out` forms.
  void add_derivatives(const Record& record);

  void add_nested(NestedRule rule);

  Registration registration;
  Location where;
  const Operator* op = nullptr;
  const Operator* inplace = nullptr;
  const Operator* out = nullptr;
  const Operator* copy = nullptr;
  const Operator* scatter = nullptr;
};

// For a record with neither a shape rule nor a view rule. Its in-place and `out` forms compute, then copy.
Registration define_record(const Record& record);

}  // namespace shunt
