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
bool emit_elements(const SourceFile& source, const std::string& key, OutputFile& file) {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::string> uses;
  for (const Record& record : source.records) {
    if (!record.element || kernel_for(record, key) != nullptr) continue;
    const std::vector<Parameter>& operands = record.schema().arguments;
    const std::string parameters =
        join(operands, ", ", [](const Parameter& operand) { return "[[maybe_unused]] V " + operand.name; });
    const auto [entry, fresh] = numbers.emplace(parameters + record.element->value, numbers.size());
    if (fresh) {
      file.line("struct Element{} {{\n  template <class V>\n  SHUNT_ELEMENT auto operator()({}) const", entry->second,
                parameters);
      file.rule("      -> decltype({})", *record.element);
      file.rule("  {\n    return {};\n  }\n};\n", *record.element);
    }
    uses.push_back(format("  visit.template operator()<Element{}, {}>(\"{}\", {});", entry->second,
                          join(operands, ", ", [](const Parameter& operand) { return cpp_type(operand.type); }),
                          record.schema().full_name(), location(record.element->position)));
  }
  file.line("template <class Visit>\nvoid for_each_element(Visit& visit) {{\n{}\n}}", join(uses, "\n"));
  return !uses.empty();
}

}  // namespace

void emit_backend(const Model& model, const std::string& name, const std::string& key, Output& output) {
  std::string lower = key;
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const std::string stem = name + "_" + lower;
  const std::string name_space =
      model.name_space + "::" + (model.backend_namespaces.contains(key) ? model.backend_namespaces.at(key) : lower);

  OutputFile& header = output.header(stem + ".h");
  header.line("#include <shunt/ops/core/tensor.h>\n\nnamespace shunt {{\nclass Registration;\n}}");
  open_namespace(header, name_space);
  header.line("/// Registers the kernels below, once the operators are defined.\nRegistration register_{}();\n", name);

  OutputFile& source = output.source(stem + ".cpp");
  source.line("#include \"{}.h\"\n\n#include <shunt/ops/records/fill.h>", stem);
  open_namespace(source, name_space);
  // Loops are slow to compile, so each YAML file's have a source of their own. Other backends use register_pointwise.
  std::vector<std::string> parts;
  for (const SourceFile& file : key == "CPU" ? model.files : std::span<const SourceFile>()) {
    const std::string elements = format("{}_{}_elements", file.stem, lower);
    OutputFile& loops = output.source(elements + ".cpp");
    if (!emit_elements(file, key, output.source(elements + ".inc"))) continue;
    parts.push_back(format("register_{}_elements{}", name, &file - model.files.data()));
    loops.line("#define SHUNT_ELEMENTS <{}.inc>\n#include <shunt/backends/{}/element_kernels.h>", elements, lower);
    open_namespace(loops, name_space);
    loops.line("Registration {}() {{ return ::shunt::{}::register_elements(); }}\n\n}}", parts.back(), lower);
    source.line("Registration {}();", parts.back());
  }
  source.line("\nRegistration register_{}() {{\n  [[maybe_unused]] const Backend backend = find_backend(\"{}\");", name,
              key);
  source.line("  Registration all;");
  for (const std::string& part : parts) source.line("  all += {}();", part);

  const auto emit_kernel = [&](const KernelEntry& kernel, const Schema& schema, const char* function,
                               const char* cell) {
    header.line("{} {}({});", result_type(schema), kernel.function.value, parameter_list(schema.arguments));
    source.line("  all += {}(\"{}\", {}, static_cast<std::add_pointer_t<{}>>({}::{}), {});", function,
                schema.full_name(), cell, function_type(schema), "::" + name_space, kernel.function.value,
                location(kernel.function.position));
  };
  for (const Record* record : model.records()) {
    if (const KernelEntry* kernel = kernel_for(*record, key))
      emit_kernel(*kernel, kernel_schema(*record), record->shape ? "register_fill" : "register_kernel", "backend");
    if (const KernelEntry* kernel = kernel_for(*record, "NestedTensor" + key))
      emit_kernel(*kernel, record->schema(), "register_kernel", "{Layer::NestedTensor, backend}");
  }
  header.line("\n}}");
  source.line("  return all;\n}}\n\n}}");
}

}  // namespace shunt::codegen
