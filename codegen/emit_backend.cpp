#include <algorithm>
#include <cctype>
#include <map>

#include "cpp.h"
#include "emitters.h"

namespace shunt::codegen {
namespace {

const KernelEntry* kernel_for(const Record& record, const std::string& key) {
  const auto found = std::ranges::find(record.kernels, key, &KernelEntry::key);
  return found != record.kernels.end() ? &*found : nullptr;
}

// With a shape rule, a kernel takes its results and returns nothing.
Schema kernel_schema(const Record& record) {
  Schema schema = record.schema();
  if (!record.shape) return schema;
  for (std::size_t i = 0; i < schema.results.size(); ++i) schema.arguments.push_back({.name = numbered("result", i)});
  schema.results.clear();
  return schema;
}

// A function object for each distinct arithmetic, and `for_each_element`, which names the operators that use them.
// The backend includes this once for each kind of vector that it has. Tells whether there was any.
bool emit_elements(const Model& model, const std::string& key, OutputFile& file) {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::string> uses;
  for (const Record* record : model.records()) {
    if (!record->element || kernel_for(*record, key) != nullptr) continue;
    const std::vector<Parameter>& operands = record->schema().arguments;
    const std::string parameters =
        join(operands, ", ", [](const Parameter& operand) { return "[[maybe_unused]] V " + operand.name; });
    const auto [entry, fresh] = numbers.emplace(parameters + record->element->value, numbers.size());
    if (fresh) {
      file.line("struct Element{} {{\n  template <class V>\n  SHUNT_ELEMENT auto operator()({}) const", entry->second,
                parameters);
      file.rule("      -> decltype({})", *record->element);
      file.rule("  {\n    return {};\n  }\n};\n", *record->element);
    }
    uses.push_back(format("  visit.template operator()<Element{}, {}>(\"{}\", {});", entry->second,
                          join(operands, ", ", [](const Parameter& operand) { return cpp_type(operand.type); }),
                          record->schema().full_name(), location(record->element->position)));
  }
  file.line("template <class Visit>\nvoid for_each_element(Visit& visit) {{\n{}\n}}", join(uses, "\n"));
  return !uses.empty();
}

}  // namespace

void emit_backend(const Model& model, const std::string& name, const std::string& key, Output& output) {
  std::string lower = key;
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const std::string stem = name + "_" + lower;
  const std::string name_space = model.name_space + "::" + lower;
  const bool has_elements = emit_elements(model, key, output.source(stem + ".inc"));

  OutputFile& header = output.header(stem + ".h");
  header.line("#include <shunt/ops/core/tensor.h>\n\nnamespace shunt {{\nclass Registration;\n}}");
  open_namespace(header, name_space);
  header.line("/// Registers the kernels below, once the operators are defined.\nRegistration register_{}();\n", name);

  OutputFile& source = output.source(stem + ".cpp");
  source.line("#include \"{}.h\"\n\n#include <shunt/ops/records/fill.h>", stem);
  if (has_elements)
    source.line("\n#define SHUNT_ELEMENTS <{}.inc>\n#include <shunt/backends/{}/element_kernels.h>", stem, lower);
  open_namespace(source, name_space);
  source.line("Registration register_{}() {{\n  [[maybe_unused]] const Backend backend = find_backend(\"{}\");", name,
              key);
  source.line("  Registration all{};", has_elements ? format(" = ::shunt::{}::register_elements()", lower) : "");

  for (const Record* record : model.records()) {
    const KernelEntry* kernel = kernel_for(*record, key);
    if (kernel == nullptr) continue;
    const Schema schema = kernel_schema(*record);
    header.line("{} {}({});", result_type(schema), kernel->function.value, parameter_list(schema.arguments));
    source.line("  all += {}(\"{}\", backend, static_cast<std::add_pointer_t<{}>>({}::{}), {});",
                record->shape ? "register_fill" : "register_kernel", schema.full_name(), function_type(schema),
                "::" + name_space, kernel->function.value, location(kernel->function.position));
  }
  header.line("\n}}");
  source.line("  return all;\n}}\n\n}}");
}

}  // namespace shunt::codegen
