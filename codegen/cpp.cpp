#include "cpp.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include <shunt/dispatcher/tensor/memory_format.h>

namespace shunt::codegen {
namespace {

std::string number_value(const Scalar& number) {
  const auto real = number.to<double>();
  if (std::isnan(real)) return "__builtin_nan(\"\")";
  if (std::isinf(real)) return real > 0 ? "__builtin_inf()" : "-__builtin_inf()";
  if (number.type() == kLong && number.to<int64_t>() == INT64_MIN) return "INT64_MIN";
  return number.is_floating() ? to_string(Literal{Literal::Kind::Number, number}) : to_string(number);
}

}  // namespace

std::string default_value(const Literal& literal) {
  static constexpr std::array kFormats{"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  static constexpr std::array kDtypes{"kBool", "kByte", "kChar",     "kShort", "kInt",
                                      "kLong", "kHalf", "kBFloat16", "kFloat", "kDouble"};
  switch (literal.kind) {
    case Literal::Kind::Number: return number_value(literal.number);
    case Literal::Kind::String: return string_literal(literal.text);
    case Literal::Kind::List: return "{" + join(literal.items, ", ", default_value) + "}";
    case Literal::Kind::Word: break;
    default: return "std::nullopt";
  }
  if (const auto dtype = parse_scalar_type(literal.text)) return kDtypes.at(static_cast<std::size_t>(*dtype));
  if (const auto layout = parse_memory_format(literal.text))
    return format("MemoryFormat::{}", kFormats.at(static_cast<std::size_t>(*layout)));
  return "kStrided";
}

std::string plain_type(Type type) {
  // In the order of BaseType.
  static constexpr std::array kNames{"Tensor",           "int64_t",    "double", "bool",         "Scalar",
                                     "std::string_view", "ScalarType", "Layout", "MemoryFormat", "Device"};
  const std::string base = kNames.at(static_cast<std::size_t>(type.base));
  if (!type.list) return type.optional ? "std::optional<" + base + ">" : base;
  const std::string optional = type.optional || type.optional_items ? "Optional" : "";
  if (type.is_tensor()) return optional + "TensorList";
  return optional + (type.base == BaseType::Int ? "IntArrayRef" : "ArrayRef<" + base + ">");
}

std::string cpp_type(Type type) {
  if (type.list || (!type.is_tensor() && type.base != BaseType::Scalar)) return plain_type(type);
  return type.written && type.is_one_tensor() ? "Tensor&" : "const " + plain_type(type) + "&";
}

std::string result_type(const Schema& schema) {
  const std::string types = join(schema.results, ", ", [](const Parameter& result) {
    if (result.type.list) return std::string("std::vector<Tensor>");
    return result.type.written ? cpp_type(result.type) : plain_type(result.type);
  });
  if (schema.results.empty()) return "void";
  return schema.results.size() == 1 ? types : "std::tuple<" + types + ">";
}

std::string function_type(const Schema& schema) {
  return format("{}({})", result_type(schema),
                join(schema.arguments, ", ", [](const Parameter& argument) { return cpp_type(argument.type); }));
}

std::string parameter_list(const std::vector<Parameter>& parameters, bool with_defaults) {
  std::size_t required = parameters.size();
  while (with_defaults && required > 0 && parameters[required - 1].default_value) --required;
  std::size_t position = 0;
  return join(parameters, ", ", [&](const Parameter& parameter) {
    const std::string declared = cpp_type(parameter.type) + " " + parameter.name;
    if (position++ < required) return declared;
    const std::string value = default_value(parameter.default_value.value_or(Literal()));
    return declared + " = " +
           (value == "{}" && parameter.type.optional ? plain_type({parameter.type.base, true}) + "()" : value);
  });
}

std::string rule_parameter_list(const std::vector<Parameter>& parameters) {
  return join(parameters, ", ",
              [](const Parameter& parameter) { return "[[maybe_unused]] " + parameter_list({parameter}); });
}

std::string argument_list(const std::vector<Parameter>& parameters) {
  return join(parameters, ", ", [](const Parameter& parameter) { return parameter.name; });
}

std::string base_name(const Schema& schema) { return schema.name.substr(schema.name.rfind(':') + 1); }

std::string function_name(const Form& form) {
  return base_name(form.schema) + (form.kind == FormKind::Out ? "_out" : "");
}

std::vector<Parameter> function_parameters(const Form& form) {
  std::vector<Parameter> leading;
  std::vector<Parameter> others;
  for (const Parameter& parameter : form.schema.arguments)
    (form.kind == FormKind::Out && parameter.type.written ? leading : others).push_back(parameter);
  leading.insert(leading.end(), others.begin(), others.end());
  return leading;
}

std::vector<Parameter> without_self(std::vector<Parameter> parameters) {
  std::erase_if(parameters, [](const Parameter& parameter) { return parameter.name == "self"; });
  return parameters;
}

bool has_method(const Record& record, const Form& form) {
  return record.method && form.kind != FormKind::Out && form.kind != FormKind::Copy;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code > '~') {
      literal += fmt::format("\\{:03o}", code);
    } else {
      literal.append(letter == '"' || letter == '\\' || (letter == '?' && literal.back() == '?') ? 1 : 0, '\\') +=
          letter;
    }
  }
  return literal + '"';
}

std::string comment(std::string_view text) {
  std::string line = "/// ";
  for (const char letter : text) line += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  // A backslash at the end would make the next line a part of the comment.
  line.erase(line.find_last_not_of(' ') + 1);
  return line.ends_with('\\') || line.ends_with("?\?/") ? line + "." : line;
}

std::string location(const Position& position) {
  std::string_view file = position.file;
  while (file.starts_with("../")) file.remove_prefix(3);
  return format("Location{{{}, {}}}", string_literal(file), position.line);
}

}  // namespace shunt::codegen
