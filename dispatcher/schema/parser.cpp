// Recursive descent over signatures and samples.
#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>
#include <utility>

#include <shunt/dispatcher/schema/schema.h>
#include <shunt/dispatcher/tensor/memory_format.h>

namespace shunt {
namespace {

using Kind = Literal::Kind;

constexpr int kMaxListLength = 64;
constexpr int kMaxNesting = 4;

bool is_integer(const Literal& literal) { return literal.kind == Kind::Number && literal.number.type() == kLong; }

// ATen writes the defaults of enums as words, or as their numbers.
void name_enum_number(Literal& literal, BaseType base) {
  static constexpr std::array kAtenDtypes{kByte, kChar, kShort, kInt, kLong, kHalf, kFloat, kDouble};
  if (base == BaseType::Int && literal.kind == Kind::Word && literal.text == "Mean") literal = {Kind::Number, 1};
  if (base == BaseType::ScalarType && literal.kind == Kind::Word && literal.text == "long") literal.text = "int64";
  if (!is_integer(literal)) return;
  const auto number = static_cast<std::size_t>(literal.number.to<int64_t>());
  if (base == BaseType::ScalarType && number < kAtenDtypes.size()) {
    literal = {Kind::Word, {}, to_string(kAtenDtypes[number])};
  } else if (base == BaseType::MemoryFormat && number < kMemoryFormatNames.size()) {
    literal = {Kind::Word, {}, to_string(static_cast<MemoryFormat>(number))};
  }
}

bool item_fits(Literal& literal, BaseType base) {
  name_enum_number(literal, base);
  const bool number = literal.kind == Kind::Number;
  const bool word = literal.kind == Kind::Word;
  switch (base) {
    case BaseType::Tensor: return literal.kind == Kind::Tensor;
    case BaseType::Int: return is_integer(literal);
    case BaseType::Float: return number && !literal.number.is_bool();
    case BaseType::Bool: return number && literal.number.is_bool();
    case BaseType::Scalar: return number;
    case BaseType::String:
    case BaseType::Device: return literal.kind == Kind::String;
    case BaseType::ScalarType: return word && parse_scalar_type(literal.text);
    case BaseType::Layout: return word && literal.text == "strided";
    case BaseType::MemoryFormat: return word && parse_memory_format(literal.text);
  }
  return false;
}

// Also brings the literal into its one canonical form.
bool fits(Literal& literal, const Parameter& parameter) {
  const Type type = parameter.type;
  if (literal.kind == Kind::None) return type.optional;
  if (!type.list) return item_fits(literal, type.base);
  if (literal.kind != Kind::List) {
    if (parameter.length == 0) return false;
    literal = {Kind::List, {}, {}, std::vector(parameter.length, literal)};
  }
  return std::ranges::all_of(literal.items, [&](Literal& item) {
    return item.kind == Kind::None ? type.optional_items : item_fits(item, type.base);
  });
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Schema schema() {
    Schema schema;
    std::string name(word("the operator's name"));
    if (accept("::")) name.append("::").append(word("the operator's name"));
    schema.name = without_builtin_namespace(name);
    if (accept(".")) schema.overload = word("the overload's name");
    expect("(");
    bool keyword_only = false;
    items_until(")", [&] {
      if (!keyword_only && accept("*")) {
        keyword_only = true;
      } else {
        add_argument(schema, keyword_only);
      }
    });
    expect("->");
    if (accept("(")) {
      items_until(")", [&] { add_result(schema); });
    } else {
      add_result(schema);
    }
    if (here() != text_.size()) refuse(here(), "expected the end of the signature");
    return schema;
  }

  std::vector<Literal> sample(const Schema& schema) {
    std::vector<std::optional<Literal>> given(schema.arguments.size());
    for (std::size_t next = 0; here() != text_.size(); ++next) {
      if (next > 0) expect(",");
      const std::size_t start = here();
      const std::size_t index = keyword(schema).value_or(next);
      if (index >= given.size()) refuse(start, format("{} takes {} arguments", schema.full_name(), given.size()));
      if (given[index]) refuse(start, format("'{}' is given twice", schema.arguments[index].name));
      given[index] = value_of(schema.arguments[index]);
    }
    std::vector<Literal> values;
    for (std::size_t i = 0; i < given.size(); ++i) {
      const std::optional<Literal>& value = given[i] ? given[i] : schema.arguments[i].default_value;
      if (!value) refuse(here(), format("'{}' is missing", to_string(schema.arguments[i])));
      values.push_back(*value);
    }
    return values;
  }

 private:
  void add_argument(Schema& schema, bool keyword_only) {
    Parameter argument = typed_parameter();
    const std::size_t start = here();
    argument.name = word("the argument's name");
    argument.keyword_only = keyword_only;
    if (schema.find_argument(argument.name)) refuse(start, format("two arguments are named '{}'", argument.name));
    if (accept("=")) {
      const std::size_t value = here();
      argument.default_value = value_of(argument);
      if (argument.type.is_tensor() &&
          (argument.default_value->kind == Kind::Tensor || !argument.default_value->items.empty())) {
        refuse(value, "a tensor cannot be a default");
      }
    }
    append(schema.arguments, std::move(argument), start);
  }

  void add_result(Schema& schema) {
    const std::size_t start = here();
    Parameter result = typed_parameter();
    if (at_word()) result.name = word("the result's name");
    if (result.type.optional || result.type.optional_items || result.type.base > BaseType::Scalar ||
        (result.type.list && !result.type.is_tensor())) {
      refuse(start, "a result is a Tensor, Tensor[], int, float, bool or Scalar");
    }
    if (!result.alias.empty()) {
      const auto argument = std::ranges::find(schema.arguments, result.alias, &Parameter::alias);
      if (argument == schema.arguments.end()) refuse(start, format("no argument has the alias '{}'", result.alias));
      if (result.type.written && !(result.type.is_one_tensor() && argument->type == result.type)) {
        refuse(start, format("a result marked ({0}!) is the one argument that is a Tensor({0}!)", result.alias));
      }
    }
    append(schema.results, std::move(result), start);
  }

  void append(std::vector<Parameter>& parameters, Parameter parameter, std::size_t start) const {
    if (parameters.size() == kMaxParameters) refuse(start, format("the limit is {} of these", kMaxParameters));
    parameters.push_back(std::move(parameter));
  }

  Parameter typed_parameter() {
    const std::size_t start = here();
    Parameter parameter;
    Type& type = parameter.type;
    type.base = base_type();
    if (accept("(")) {
      if (!type.is_tensor()) refuse(start, "only a Tensor can have an alias annotation");
      parameter.alias = word("an alias such as 'a'");
      type.written = accept("!");
      parameter.wildcard = accept("->");
      if (parameter.wildcard) expect("*");
      expect(")");
    }
    type.optional = accept("?");
    if (accept("[")) {
      type.list = true;
      type.optional_items = type.optional;
      if (!accept("]")) {
        const Literal length = number();
        if (!is_integer(length) || length.number.to<int64_t>() < 1 || length.number.to<int64_t>() > kMaxListLength) {
          refuse(start, format("a list's length is from 1 to {}", kMaxListLength));
        }
        parameter.length = length.number.to<int>();
        expect("]");
      }
      type.optional = accept("?");
      const bool plain_items = type.base <= BaseType::Bool && !type.optional_items;
      if (type.is_tensor() ? type.optional : !plain_items) {
        refuse(start, "the lists are Tensor[], Tensor?[], and int[], float[] and bool[], which may be optional");
      }
    }
    return parameter;
  }

  BaseType base_type() {
    const std::size_t start = here();
    std::string_view name = word("a type");
    if (name == "SymInt") name = "int";
    if (name == "SymBool") name = "bool";
    const auto& names = base_type_names();
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      refuse(start, format("'{}' is no type among {}{}", name, join(names), suggestion(name, names)));
    return static_cast<BaseType>(found - names.begin());
  }

  // The argument that a leading `name=` picks.
  std::optional<std::size_t> keyword(const Schema& schema) {
    const std::size_t start = here();
    if (at_word()) {
      const std::string_view name = word("a name");
      try {
        if (accept("=")) return schema.argument_index(name);
      } catch (const Error& error) {
        refuse(start, error.what());
      }
    }
    position_ = start;
    return std::nullopt;
  }

  Literal value_of(const Parameter& parameter) {
    const std::size_t start = here();
    Literal value = literal(0);
    const std::string spelled(text_.substr(start, position_ - start));
    if (!fits(value, parameter))
      refuse(start, format("{} is no {}, as '{}' needs", spelled, parameter.type, parameter.name));
    return value;
  }

  Literal literal(int depth) {
    if (depth > kMaxNesting) refuse(here(), "the lists are nested too deeply");
    Literal value;
    if (accept("[")) {
      value.kind = Kind::List;
      items_until("]", [&] { value.items.push_back(literal(depth + 1)); });
      return value;
    }
    if (peek() == '"' || peek() == '\'') return string();
    if (!at_word()) return number();
    const std::size_t start = here();
    const std::string_view name = word("a value");
    if (name == "None") return value;
    if (name == "True" || name == "False") return {Kind::Number, name == "True"};
    if (name == "inf" || name == "nan") {
      position_ = start;
      return number();
    }
    value = {Kind::Word, {}, std::string(name)};
    if (peek() != '[') return value;
    value.kind = Kind::Tensor;
    value.items = literal(depth + 1).items;
    if (accept("(")) items_until(")", [&] { value.range.push_back(number()); });
    if (!parse_scalar_type(name) || !std::ranges::all_of(value.items, is_integer) ||
        (!value.range.empty() && value.range.size() != 2)) {
      refuse(start, "a tensor is written as f32[2, 3], or with the range of its elements as i64[4](0, 9)");
    }
    return value;
  }

  Literal number() {
    const char* const first = text_.data() + here();
    const char* const last = text_.data() + text_.size();
    int64_t integer = 0;
    double real = 0;
    const auto as_integer = std::from_chars(first, last, integer);
    const auto as_real = std::from_chars(first, last, real);
    const bool integral = as_integer.ptr == as_real.ptr;
    if (as_real.ptr == first) refuse(position_, "expected a value");
    if ((integral ? as_integer.ec : as_real.ec) != std::errc()) refuse(position_, "the number is out of range");
    position_ += as_real.ptr - first;
    return {Kind::Number, integral ? Scalar(integer) : Scalar(real)};
  }

  Literal string() {
    const std::size_t start = position_;
    Literal value{Kind::String};
    for (const char quote = text_[position_++]; position_ < text_.size(); ++position_) {
      if (text_[position_] == quote) {
        ++position_;
        return value;
      }
      if (text_[position_] == '\\' && position_ + 1 < text_.size()) ++position_;
      value.text += text_[position_];
    }
    refuse(start, "the string has no closing quote");
  }

  template <class Item>
  void items_until(std::string_view close, const Item& item) {
    if (accept(close)) return;
    item();
    while (accept(",")) item();
    if (!accept(close)) refuse(here(), format("expected ',' or '{}'", close));
  }

  std::size_t here() {
    while (position_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[position_])) != 0) ++position_;
    return position_;
  }
  char peek() { return here() < text_.size() ? text_[position_] : '\0'; }
  static bool starts_word(char letter) {
    return letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
  }
  bool at_word() { return starts_word(peek()); }

  std::string_view word(std::string_view what) {
    if (!at_word()) refuse(position_, format("expected {}", what));
    const std::size_t start = position_;
    const auto continues = [](char letter) { return starts_word(letter) || (letter >= '0' && letter <= '9'); };
    while (position_ < text_.size() && continues(text_[position_])) ++position_;
    return text_.substr(start, position_ - start);
  }

  bool accept(std::string_view token) {
    if (!text_.substr(here()).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) refuse(position_, format("expected '{}'", token));
  }
  [[noreturn]] void refuse(std::size_t offset, std::string problem) const {
    throw SyntaxError(text_, offset, std::move(problem));
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace

Schema parse_schema(std::string_view text) { return Parser(text).schema(); }

std::vector<Literal> parse_sample(const Schema& schema, std::string_view text) { return Parser(text).sample(schema); }

}  // namespace shunt
