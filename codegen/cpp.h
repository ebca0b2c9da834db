// How schemas and users' text are spelled in C++.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model.h"

namespace shunt::codegen {

std::string cpp_type(Type type);
// Without const and reference.
std::string plain_type(Type type);
std::string result_type(const Schema& schema);
// "Tensor(const Tensor&, int64_t)"
std::string function_type(const Schema& schema);

std::string default_value(const Literal& literal);

// "const Tensor& self, int64_t dim". Defaults are given to as many of the last parameters as have one.
std::string parameter_list(const std::vector<Parameter>& parameters, bool with_defaults = false);
// The same, for a rule that may ignore any of them.
std::string rule_parameter_list(const std::vector<Parameter>& parameters);
// "self, dim"
std::string argument_list(const std::vector<Parameter>& parameters);

// The operator's name without its namespace.
std::string base_name(const Schema& schema);
// `add_out` for `add.out`, which takes its results first.
std::string function_name(const Form& form);
std::vector<Parameter> function_parameters(const Form& form);
std::vector<Parameter> without_self(std::vector<Parameter> parameters);
bool has_method(const Record& record, const Form& form);

// Whatever the text holds, these stay one literal and one comment.
std::string string_literal(std::string_view text);
std::string comment(std::string_view text);
// A Location.
std::string location(const Position& position);

}  // namespace shunt::codegen
