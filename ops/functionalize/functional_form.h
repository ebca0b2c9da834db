// A pure operator for any mutating one, from its schema alone.
#pragma once

#include <shunt/dispatcher/operator.h>

namespace shunt::functionalization {

// `NAME_functional`, defined when it is first asked for. It takes the same arguments, runs the mutating operator on
// copies, and returns the results that are not arguments and then, for each written argument, a list of its new values.
const Operator& functional_form(const Operator& mutating);

// As `Operator::find`, but a functional form is defined if need be.
const Operator& find_with_functional_forms(std::string_view name);

// Copies cannot show what a kernel would do to arguments that share memory, so that is refused.
void check_written_arguments_are_apart(const Schema& schema, Arguments arguments);

}  // namespace shunt::functionalization
