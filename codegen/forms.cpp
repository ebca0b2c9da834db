#include "forms.h"

#include <algorithm>

namespace shunt::codegen {
namespace {

Parameter written(std::string name, std::string alias) {
  return {.name = std::move(name), .type = {.written = true}, .alias = std::move(alias)};
}

void make_inplace(Schema& schema, const Position& position) {
  if (schema.arguments.empty() || !schema.arguments[0].type.is_one_tensor() || schema.results.size() != 1) {
    refuse(position, "an in-place form needs a Tensor as the first argument, and one result");
  }
  schema.name += '_';
  schema.arguments[0] = written(schema.arguments[0].name, "a");
  schema.results = {written("", "a")};
}

void make_out(Schema& schema) {
  schema.overload = schema.overload.empty() || schema.overload == "Tensor" ? "out" : schema.overload + "_out";
  for (std::size_t i = 0; i < schema.results.size(); ++i) {
    const std::string alias(1, static_cast<char>('a' + i));
    const std::string& name = schema.results[i].name;
    const std::string unnamed = schema.results.size() == 1 ? "out" : format("out{}", i);
    schema.arguments.push_back(written(name.empty() ? unnamed : name, alias));
    schema.arguments.back().keyword_only = true;
    schema.results[i] = written(name, alias);
  }
}

}  // namespace

Form derive_form(FormKind kind, const Schema& origin, const std::optional<std::string>& overload,
                 const Position& position) {
  if (origin.mutates() || origin.results.empty() ||
      !std::ranges::all_of(origin.results, [](const Parameter& result) { return result.type.is_one_tensor(); })) {
    refuse(position, "forms are derived only from an operator that writes to no argument and returns tensors");
  }
  Schema schema = origin;
  for (Parameter& argument : schema.arguments) argument.alias.clear();
  for (Parameter& result : schema.results) result.alias.clear();
  switch (kind) {
    case FormKind::Plain: break;
    case FormKind::Inplace: make_inplace(schema, position); break;
    case FormKind::Out: make_out(schema); break;
    case FormKind::Copy: schema.name += "_copy"; break;
    case FormKind::Scatter:
      schema.name += "_scatter";
      schema.overload.clear();
      schema.arguments.insert(schema.arguments.begin() + 1, {.name = "src"});
      break;
  }
  schema.overload = overload.value_or(schema.overload);
  try {
    return {kind, parse_schema(to_string(schema))};
  } catch (const SyntaxError& error) {
    refuse(position, format("the derived form {} is not valid: {}", schema, error.problem()));
  }
}

}  // namespace shunt::codegen
