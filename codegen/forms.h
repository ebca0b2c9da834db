// The signatures of the forms that are derived from an operator.
#pragma once

#include <optional>
#include <string>

#include "model.h"

namespace shunt::codegen {

// Named as in ATen, unless `overload` says otherwise. A signature that cannot have the form is refused at `position`.
Form derive_form(FormKind kind, const Schema& origin, const std::optional<std::string>& overload,
                 const Position& position);

}  // namespace shunt::codegen
