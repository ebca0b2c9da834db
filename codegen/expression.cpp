#include "expression.h"

#include <algorithm>
#include <cctype>

#include "yaml.h"

namespace shunt::codegen {
namespace {

bool in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

bool among(std::string_view word, std::string_view spaced_words) {
  return spaced_words.find(" " + std::string(word) + " ") != std::string_view::npos;
}

std::string_view trimmed(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

bool asks_for_shape(std::string_view rest) {
  return rest.starts_with('.') &&
         among(rest.substr(1, rest.find('(') - 1),
               " sizes size strides stride dim numel dtype scalar_type device options geometry spec ");
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 && std::ranges::all_of(text, in_word);
}

bool is_cpp_keyword(std::string_view word) {
  return among(
      word,
      " alignas alignof and asm auto bool break case catch char class compl concept const constexpr continue"
      " decltype default delete do double else enum explicit export extern false float for friend goto if inline"
      " int int64_t long mutable namespace new noexcept not nullptr operator or private protected public register"
      " requires return short signed sizeof static struct switch template this throw true try typedef typeid"
      " typename union unsigned using virtual void volatile while xor ");
}

std::vector<NameUse> names_used(const Text& expression, const std::vector<std::string>& variables) {
  const std::string_view text = expression.value;
  if (trimmed(text).empty()) refuse(expression.position, "expected a C++ expression");
  std::vector<NameUse> uses;
  for (std::size_t end = 0; end < text.size();) {
    const std::size_t start = end++;
    if (text[start] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    }
    if (text[start] == ';')
      refuse(position_in(expression, start), "a rule is one expression; make anything longer a named function");
    if (!in_word(text[start])) continue;
    while (end < text.size() && in_word(text[end])) ++end;
    const std::string name(text.substr(start, end - start));
    const std::string_view before = text.substr(0, start);
    const std::string_view rest = trimmed(text.substr(end));
    const bool member = before.ends_with('.') || before.ends_with("->") || before.ends_with("::");
    if (!is_identifier(name) || member || rest.starts_with("::")) continue;
    if (std::ranges::find(variables, name) != variables.end()) {
      uses.push_back({name, asks_for_shape(rest) || before.ends_with("shapes_of("), before.ends_with("if_any(")});
    } else if (std::ranges::none_of(name, ::isupper) && !is_cpp_keyword(name) && !rest.starts_with('(') &&
               !rest.starts_with('<')) {
      require_one_of({name, position_in(expression, start)}, variables, "variable");
    }
  }
  return uses;
}

std::vector<std::string> argument_names(const Schema& schema) {
  std::vector<std::string> names(schema.arguments.size());
  std::ranges::transform(schema.arguments, names.begin(), &Parameter::name);
  return names;
}

Formula analyze_formula(const Schema& schema, std::uint32_t differentiates, const Text& expression) {
  std::vector<std::string> variables{"wanted"};
  for (std::size_t i = 0; i < schema.results.size(); ++i) {
    if (schema.results[i].type.list)
      refuse(expression.position, "an operator that returns a list cannot have formulas; make it a composite");
    variables.insert(variables.end(), {numbered("grad", i), numbered("result", i)});
  }
  for (const std::string& name : variables) {
    if (schema.find_argument(name))
      refuse(expression.position, format("formulas need the name '{}'; rename that argument", name));
  }
  for (const std::string& name : argument_names(schema)) variables.push_back(name);

  Formula formula{expression, differentiates};
  for (const NameUse& use : names_used(expression, variables)) {
    if (const auto argument = schema.find_argument(use.name))
      (use.shape_only ? formula.reads_shapes : formula.reads) |= 1U << *argument;
    formula.reads_wanted = formula.reads_wanted || use.name == "wanted";
    for (std::size_t i = 0; i < schema.results.size(); ++i) {
      if (use.name == numbered("grad", i)) formula.reads_gradients |= 1U << i;
      if (use.name == numbered("grad", i) && !use.optional) formula.needs_gradients |= 1U << i;
      if (use.name == numbered("result", i)) formula.reads_results |= 1U << i;
    }
  }
  if (formula.reads_gradients == 0)
    refuse(expression.position, "a formula must use 'grad'; write `none` where there is no gradient");
  return formula;
}

}  // namespace shunt::codegen
