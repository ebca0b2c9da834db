#include <algorithm>
#include <map>

#include <shunt/graph/models/overloads.h>
#include <shunt/ops/functionalize/functional_form.h>

namespace shunt::exported {
namespace {

// ATen's further names for what shunt has, with the same arguments in the same order.
const std::map<std::string_view, std::string_view> kSynonyms{
    {"__and__", "bitwise_and"},
    {"__iand__", "bitwise_and_"},
    {"__or__", "bitwise_or"},
    {"__ior__", "bitwise_or_"},
    {"__xor__", "bitwise_xor"},
    {"__ixor__", "bitwise_xor_"},
    {"_unsafe_index", "index"},
    {"_unsafe_index_put", "index_put"},
    {"absolute", "abs"},
    {"broadcast_to", "expand"},
    {"clip", "clamp"},
    {"concat", "cat"},
    {"concatenate", "cat"},
    {"detach_", "detach"},
    {"divide", "div"},
    {"greater", "gt"},
    {"greater_equal", "ge"},
    {"item", "_local_scalar_dense"},
    {"less", "lt"},
    {"less_equal", "le"},
    {"lift_fresh", "alias"},
    {"lift_fresh_copy", "clone"},
    {"mH", "mT"},
    {"matrix_H", "t"},
    {"multiply", "mul"},
    {"swapdims", "transpose.int"},
    {"negative", "neg"},
    {"not_equal", "ne"},
    {"resolve_conj", "alias"},
    {"resolve_neg", "alias"},
    {"subtract", "sub"},
    {"true_divide", "div"},
    {"unsafe_chunk", "chunk"},
    {"unsafe_split", "split"},
};

const Operator* find_or_null(const std::string& name) try {
  return &functionalization::find_with_functional_forms(name);
} catch (const Error&) {
  return nullptr;
}

bool gets_number_for_tensor(const Schema& schema, const NamedArguments& given) {
  return std::ranges::any_of(given, [&](const auto& argument) {
    const auto index = schema.find_argument(argument.first);
    return !index || (argument.second.is_number && schema.arguments[*index].type.is_tensor());
  });
}

const Operator& overload_for(const Operator& op, const NamedArguments& given) {
  const Schema& schema = op.schema();
  if (!schema.overload.starts_with("Tensor") || !gets_number_for_tensor(schema, given)) return op;
  const Operator* other = find_or_null(format("{}.Scalar{}", schema.name, schema.overload.substr(6)));
  return other != nullptr && !gets_number_for_tensor(other->schema(), given) ? *other : op;
}

}  // namespace

std::string short_name_of(const std::string& target) {
  const std::string_view operators = "torch.ops.";
  if (!target.starts_with(operators)) return target;
  std::string name = target.substr(operators.size());
  if (name.ends_with(".default")) name.erase(name.rfind('.'));
  const std::size_t dot = name.find('.');
  if (dot == std::string::npos) return name;
  return name.starts_with("aten.") ? name.substr(dot + 1) : name.replace(dot, 1, "::");
}

const Operator* find_operator(const std::string& name) {
  if (name == "where.Scalar") return find_or_null("where.ScalarOther");
  const std::size_t dot = std::min(name.find('.'), name.size());
  const auto synonym = kSynonyms.find(name.substr(0, dot));
  return find_or_null(synonym != kSynonyms.end() ? std::string(synonym->second) + name.substr(dot) : name);
}

void bind_arguments(Step& step, const NamedArguments& given) {
  step.op = &overload_for(*step.op, given);
  const Schema& schema = step.op->schema();
  step.arguments.resize(schema.arguments.size());
  std::vector<bool> is_given(schema.arguments.size());
  for (const auto& [name, argument] : given) {
    const std::size_t index = schema.argument_index(name);
    const Parameter& parameter = schema.arguments[index];
    Argument& bound = step.arguments[index] = argument;
    is_given[index] = true;
    if (argument.is_number && parameter.type.list)
      bound = {std::vector(std::max(parameter.length, 1), argument.items[0]), true};
    if (bound.is_list && !parameter.type.list) fail("{} got a list for '{}'", schema.full_name(), name);
  }
  for (std::size_t i = 0; i < is_given.size(); ++i) {
    if (!is_given[i])
      step.arguments[i].items.push_back(
          {schema.arguments[i].type.base == BaseType::Device ? Value() : step.op->default_value(i)});
  }
}

}  // namespace shunt::exported
