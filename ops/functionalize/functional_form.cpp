#include <map>
#include <mutex>

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/core/tensor.h>
#include <shunt/ops/functionalize/functional_form.h>

namespace shunt::functionalization {
namespace {

Schema functional_name(const Schema& mutating) {
  return {mutating.name + (mutating.name.ends_with('_') ? "functional" : "_functional"), mutating.overload};
}

Schema functional_schema(const Schema& mutating) {
  Schema pure = functional_name(mutating);
  for (const Parameter& result : mutating.results) {
    if (result.type.written) continue;
    if (!result.alias.empty()) unsupported("an operator that both writes and returns a view cannot be functionalized");
    pure.results.push_back({.type = result.type});
  }
  for (Parameter argument : mutating.arguments) {
    if (argument.type.written) pure.results.push_back({.type = {.list = true}});
    argument.type.written = argument.wildcard = false;
    argument.alias.clear();
    pure.arguments.push_back(std::move(argument));
  }
  return pure;
}

void run_on_copies(const Operator& mutating, Arguments arguments, Results results) {
  const Schema& schema = mutating.schema();
  Values copied;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto clone = [](const TensorBase& tensor) { return as_tensor(tensor).clone(); };
    copied.push_back(schema.arguments[i].type.written ? arguments[i].map_tensors(clone) : arguments[i].borrowed());
  }
  const Values returned = mutating(copied);

  std::size_t next = 0;
  for (std::size_t i = 0; i < returned.size(); ++i) {
    if (!schema.results[i].type.written) results[next++] = returned[i];
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!schema.arguments[i].type.written) continue;
    std::vector<Tensor> values;
    copied[i].for_each_tensor([&](const TensorBase& tensor) { values.push_back(as_tensor(tensor)); });
    results[next++] = values;
  }
}

}  // namespace

const Operator& functional_form(const Operator& mutating) {
  struct Form {
    const Operator* source = nullptr;
    const Operator* op = nullptr;
    Registration registration;
  };
  static std::mutex mutex;
  static auto* const forms = new std::map<std::string, Form>;  // Never destroyed, like the operators.
  const std::scoped_lock lock(mutex);
  Form& form = (*forms)[mutating.name()];
  if (form.source != &mutating) {
    form = {};
    const Schema schema = functional_schema(mutating.schema());
    const auto kernel = [&mutating](Call /*call*/, Arguments arguments, Results results) {
      run_on_copies(mutating, arguments, results);
    };
    form.registration =
        define_operator(to_string(schema), Composite::ExplicitNonFunctional, kernel, mutating.defined_at());
    form.op = &Operator::find(schema.full_name());
    form.source = &mutating;
  }
  return *form.op;
}

const Operator& find_with_functional_forms(std::string_view name) {
  for (const Operator* op :
       name.find("functional") != std::string_view::npos ? Operator::all() : std::vector<const Operator*>()) {
    if (op->schema().mutates() && functional_name(op->schema()).full_name() == name) return functional_form(*op);
  }
  return Operator::find(name);
}

void check_written_arguments_are_apart(const Schema& schema, Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!schema.arguments[i].type.written) continue;
    arguments[i].for_each_tensor([&](const TensorBase& written) {
      const std::string& name = schema.arguments[i].name;
      if (!written.is_nested() && overlaps_itself(written.geometry()))
        fail("cannot functionalize a write to '{}', whose elements share memory", name);
      for (std::size_t j = 0; j < arguments.size(); ++j) {
        arguments[j].for_each_tensor([&](const TensorBase& other) {
          if (&other == &written || !overlap(written, other)) return;
          fail("cannot functionalize a write to '{}', which shares memory with '{}'; clone one", name,
               schema.arguments[j].name);
        });
      }
    });
  }
}

}  // namespace shunt::functionalization
