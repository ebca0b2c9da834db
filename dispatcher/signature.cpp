#include <shunt/dispatcher/signature.h>

namespace shunt {
namespace {

// C++ tells a written tensor from another only where it stands alone.
Type as_cpp_sees_it(Type type) {
  type.written = type.written && type.is_one_tensor();
  return type;
}

std::string first_difference(std::span<const Parameter> declared, std::span<const Type> found, std::string_view noun) {
  if (declared.size() != found.size()) return format("it has {} {}s, not {}", found.size(), noun, declared.size());
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const Type expected = as_cpp_sees_it(declared[i].type);
    if (expected == found[i]) continue;
    return format(
        "its {} {} is {}, not {}{}", noun, i + 1, found[i], expected,
        expected.written || found[i].written ? " (in C++, Tensor(a!) is Tensor& and Tensor is const Tensor&)" : "");
  }
  return "";
}

}  // namespace

std::string to_string(Signature signature) {
  return format(signature.results.size() == 1 ? "({}) -> {}" : "({}) -> ({})", join(signature.arguments),
                join(signature.results));
}

void check_signature(const Schema& schema, Signature signature, std::string_view what) {
  std::string difference = first_difference(schema.arguments, signature.arguments, "argument");
  if (difference.empty()) difference = first_difference(schema.results, signature.results, "result");
  if (difference.empty()) return;
  fail("{}: {} does not fit the schema: {}. The schema is {}, and the C++ type reads as {}", schema.full_name(), what,
       difference, schema, signature);
}

}  // namespace shunt
