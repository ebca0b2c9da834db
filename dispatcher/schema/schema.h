// An operator's signature in ATen's grammar, and the one parser for it, which the generator shares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/schema/literal.h>

namespace shunt {

enum class BaseType : std::uint8_t {
  Tensor,
  Int,
  Float,
  Bool,
  Scalar,
  String,
  ScalarType,
  Layout,
  MemoryFormat,
  Device
};

// Each type has one C++ type, which calls and kernels agree on.
struct Type {
  BaseType base = BaseType::Tensor;
  bool list = false;            // int[]
  bool optional = false;        // int?, int[]?
  bool optional_items = false;  // Tensor?[]
  bool written = false;         // Tensor(a!)

  constexpr bool is_tensor() const { return base == BaseType::Tensor; }
  constexpr bool is_one_tensor() const { return is_tensor() && !list && !optional; }
  constexpr bool operator==(const Type&) const = default;
};

// An argument or a result.
struct Parameter {
  std::string name;
  Type type;
  std::string alias;      // The `a` of Tensor(a): whatever has the same one may share its storage.
  bool wildcard = false;  // Tensor(a -> *)
  int length = 0;         // The 2 of int[2]: one int stands for that many.
  bool keyword_only = false;
  std::optional<Literal> default_value;
};

struct Schema {
  std::string name;      // "add", or "mine::scale" outside the built-in namespace.
  std::string overload;  // "Tensor"
  std::vector<Parameter> arguments;
  std::vector<Parameter> results;

  std::string full_name() const { return overload.empty() ? name : name + "." + overload; }
  std::optional<std::size_t> find_argument(std::string_view argument) const;
  // As find_argument, but a wrong name is an error with a suggestion.
  std::size_t argument_index(std::string_view argument) const;
  // The argument whose storage a result may share.
  std::optional<std::size_t> aliased_argument(std::size_t result) const;
  bool mutates() const;
  bool has_aliases() const;
};

// The most arguments, and the most results, that an operator may have.
inline constexpr std::size_t kMaxParameters = 32;

class SyntaxError : public Error {
 public:
  SyntaxError(std::string_view text, std::size_t offset, std::string problem);

  std::size_t offset() const { return offset_; }
  const std::string& problem() const { return problem_; }

 private:
  std::size_t offset_;
  std::string problem_;
};

// `SymInt` reads as `int`, and the namespaces `aten::` and `shunt::` as none.
Schema parse_schema(std::string_view text);

// Parses the arguments of a call, such as `f32[2, 3], 1, keepdim=True`, and gives one literal for each argument
// of the schema, with defaults filled in.
std::vector<Literal> parse_sample(const Schema& schema, std::string_view text);

// Drops a leading `aten::` or `shunt::`.
std::string_view without_builtin_namespace(std::string_view name);

std::string to_string(Type type);
std::string to_string(const Parameter& parameter);
std::string to_string(const Schema& schema);

// How ATen's grammar spells each base type, in the enum's order.
const std::vector<std::string>& base_type_names();

}  // namespace shunt
