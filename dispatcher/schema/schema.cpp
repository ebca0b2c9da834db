#include <algorithm>
#include <utility>

#include <shunt/dispatcher/schema/schema.h>

namespace shunt {

std::optional<std::size_t> Schema::find_argument(std::string_view argument) const {
  const auto found = std::ranges::find(arguments, argument, &Parameter::name);
  if (found == arguments.end()) return std::nullopt;
  return found - arguments.begin();
}

std::size_t Schema::argument_index(std::string_view argument) const {
  if (const auto index = find_argument(argument)) return *index;
  std::vector<std::string> names(arguments.size());
  std::ranges::transform(arguments, names.begin(), &Parameter::name);
  fail("{} has no argument '{}' among ({}){}", full_name(), argument, join(names), suggestion(argument, names));
}

std::optional<std::size_t> Schema::aliased_argument(std::size_t result) const {
  if (results[result].alias.empty()) return std::nullopt;
  return std::ranges::find(arguments, results[result].alias, &Parameter::alias) - arguments.begin();
}

bool Schema::mutates() const {
  return std::ranges::any_of(arguments, [](const Parameter& argument) { return argument.type.written; });
}

bool Schema::has_aliases() const {
  return std::ranges::any_of(arguments, [](const Parameter& argument) { return !argument.alias.empty(); });
}

SyntaxError::SyntaxError(std::string_view text, std::size_t offset, std::string problem)
    : Error(ErrorKind::Invalid, format("at column {} of '{}': {}", offset + 1, text.substr(0, 500), problem)),
      offset_(offset),
      problem_(std::move(problem)) {}

std::string_view without_builtin_namespace(std::string_view name) {
  for (const std::string_view prefix : {"aten::", "shunt::"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

const std::vector<std::string>& base_type_names() {
  static const std::vector<std::string> names{"Tensor", "int",        "float",  "bool",         "Scalar",
                                              "str",    "ScalarType", "Layout", "MemoryFormat", "Device"};
  return names;
}

std::string to_string(const Literal& literal) {
  switch (literal.kind) {
    case Literal::Kind::None: return "None";
    case Literal::Kind::Word: return literal.text;
    case Literal::Kind::List: return "[" + join(literal.items) + "]";
    case Literal::Kind::Tensor:
      return literal.text + "[" + join(literal.items) +
             (literal.range.empty() ? "]" : "](" + join(literal.range) + ")");
    case Literal::Kind::String: {
      std::string quoted = "\"";
      for (const char letter : literal.text) quoted.append(letter == '"' || letter == '\\' ? 1 : 0, '\\') += letter;
      return quoted + '"';
    }
    case Literal::Kind::Number: break;
  }
  if (literal.number.is_bool()) return literal.number.to<bool>() ? "True" : "False";
  const std::string text = to_string(literal.number);
  return literal.number.is_floating() && text.find_first_of(".en") == std::string::npos ? text + "." : text;
}

std::string to_string(Type type) {
  Parameter parameter;
  parameter.type = type;
  if (type.written) parameter.alias = "a";
  return to_string(parameter);
}

std::string to_string(const Parameter& parameter) {
  const Type type = parameter.type;
  std::string text = base_type_names()[static_cast<std::size_t>(type.base)];
  if (!parameter.alias.empty()) {
    text += format("({}{}{})", parameter.alias, type.written ? "!" : "", parameter.wildcard ? " -> *" : "");
  }
  if (type.optional_items) text += '?';
  if (type.list) text += parameter.length > 0 ? format("[{}]", parameter.length) : "[]";
  if (type.optional) text += '?';
  if (!parameter.name.empty()) text += " " + parameter.name;
  if (parameter.default_value) text += "=" + to_string(*parameter.default_value);
  return text;
}

std::string to_string(const Schema& schema) {
  bool starred = false;
  const std::string arguments = join(schema.arguments, ", ", [&](const Parameter& argument) {
    return (argument.keyword_only && !std::exchange(starred, true) ? "*, " : "") + to_string(argument);
  });
  const bool bare = schema.results.size() == 1 && schema.results[0].name.empty();
  return format(bare ? "{}({}) -> {}" : "{}({}) -> ({})", schema.full_name(), arguments, join(schema.results));
}

}  // namespace shunt
