// The C++ expressions in a record: which names they use, and how.
#pragma once

#include <string>
#include <vector>

#include "model.h"

namespace shunt::codegen {

struct NameUse {
  std::string name;
  bool shape_only;  // As in `self.sizes()` or `shapes_of(tensors)`: the tensor's data is not needed.
  bool optional;    // As in `if_any(grad1)`.
};

// Every use of one of `variables`. A bare lower-case name that is not among them is refused, with a suggestion.
std::vector<NameUse> names_used(const Text& expression, const std::vector<std::string>& variables);

std::vector<std::string> argument_names(const Schema& schema);

// Works out what a derivative's formula needs to have saved.
Formula analyze_formula(const Schema& schema, std::uint32_t differentiates, const Text& expression);

bool is_identifier(std::string_view text);
bool is_cpp_keyword(std::string_view word);

}  // namespace shunt::codegen
