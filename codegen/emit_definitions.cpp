#include <algorithm>
#include <map>
#include <span>

#include "cpp.h"
#include "emitters.h"

namespace shunt::codegen {
namespace {

constexpr bool has(std::uint32_t set, std::size_t index) { return (set >> index & 1U) != 0; }

// The forms of a record with a shape rule come with a backend's fill, so a backend that runs its composite has none.
bool has_composite_for_forms(const Record& record) {
  return record.shape && std::ranges::any_of(record.kernels, [](const KernelEntry& kernel) {
           return is_composite_key(kernel.key) && !kernel.key.ends_with("NestedTensor");
         });
}

// Writes the source of one YAML file. What it makes for record number N is named `recordN_...`.
class Definitions {
 public:
  Definitions(const SourceFile& source, OutputFile& file) : source_(source), file_(file) {}

  void emit(const std::string& function) {
    file_.line("namespace {{\n");
    for_each_record(&Definitions::emit_handles_and_rules);
    file_.line("}}\n");
    for_each_record(&Definitions::emit_calls);
    file_.line("\nRegistration {}() {{\n  Registration all;", function);
    for_each_record(&Definitions::emit_definition);
    file_.line("  return all;\n}}");
  }

 private:
  void for_each_record(void (Definitions::*emit_one)(const Record&)) {
    for (std::size_t i = 0; i < source_.records.size(); ++i) {
      prefix_ = format("record{}_", i);
      (this->*emit_one)(source_.records[i]);
    }
  }

  std::string handle(const Form& form) const { return format("{}form{}", prefix_, static_cast<int>(form.kind)); }

  void emit_handles_and_rules(const Record& record) {
    const Schema& schema = record.schema();
    for (const Form& form : record.forms) {
      file_.line("constinit TypedOperator<{}> {}{{\"{}\", {}}};", function_type(form.schema), handle(form),
                 form.schema.full_name(), location(record.position));
    }
    if (record.shape) {
      const std::string specs =
          schema.results.size() == 1 ? "TensorSpec" : format("std::array<TensorSpec, {}>", schema.results.size());
      file_.line("{} {}rule({}) {{", specs, prefix_, rule_parameter_list(schema.arguments));
      file_.rule("  return {};\n}", *record.shape);
    }
    if (record.view) {
      const std::vector<Parameter> rest(schema.arguments.begin() + 1, schema.arguments.end());
      file_.line("TensorSpec {}rule(const TensorSpec& {}{}{}) {{", prefix_, schema.arguments[0].name,
                 rest.empty() ? "" : ", ", rule_parameter_list(rest));
      file_.rule("  return {};\n}", *record.view);
    }
    emit_formulas(schema, record.derivative, "grad");
    emit_formulas(schema, record.nested_derivative, "nested_grad");
    file_.line();
  }

  void emit_formulas(const Schema& schema, const std::optional<Derivative>& derivative, const std::string& stem) {
    if (!derivative) return;
    for (std::size_t number = 0; const Formula& formula : derivative->formulas) {
      file_.line("void {}{}{}(const autograd::FormulaInputs& shunt_inputs, Results shunt_results) {{", prefix_, stem,
                 number++);
      std::vector<std::string> wanted;
      for (std::size_t i = 0; i < schema.arguments.size(); ++i) {
        const Parameter& argument = schema.arguments[i];
        if (has(formula.differentiates, i)) wanted.push_back(format("shunt_inputs.wants({})", i));
        if (!has(formula.reads | formula.reads_shapes, i)) continue;
        file_.line("  const auto& {} = shunt_inputs.argument<{}>({});", argument.name, plain_type(argument.type), i);
      }
      for (std::size_t i = 0; i < schema.results.size(); ++i) {
        if (has(formula.reads_gradients, i))
          file_.line("  const Tensor& {} = shunt_inputs.gradients[{}];", numbered("grad", i), i);
        if (has(formula.reads_results, i))
          file_.line("  const Tensor& {} = shunt_inputs.result({});", numbered("result", i), i);
      }
      if (formula.reads_wanted) file_.line("  const std::array wanted{{{}}};", join(wanted));
      file_.rule("  box_results({}, shunt_results);\n}", formula.expression);
    }
  }

  void emit_calls(const Record& record) {
    for (const Form& form : record.forms) {
      const std::string result = result_type(form.schema);
      file_.line("{} {}({}) {{ return {}({}); }}", result, function_name(form),
                 parameter_list(function_parameters(form)), handle(form), argument_list(form.schema.arguments));
      if (!has_method(record, form)) continue;
      std::vector<Parameter> passed = form.schema.arguments;
      Parameter& self = passed[form.schema.argument_index("self")];
      self.name = self.type.written ? "written()" : "*this";
      file_.line("{} Tensor::{}({}) const {{ return {}({}); }}", result, function_name(form),
                 parameter_list(without_self(form.schema.arguments)), handle(form), argument_list(passed));
    }
  }

  void emit_derivative(const std::string& field, const std::optional<Derivative>& derivative, const std::string& stem) {
    if (!derivative) return;
    std::size_t number = 0;
    file_.line("      .{} = autograd::Derivative{{{}U, {{{}}}}},", field, derivative->constant,
               join(derivative->formulas, ", ", [&](const Formula& formula) {
                 return format("{{{}U, {}U, {}U, {}U, {}U, {}U, {}{}{}}}", formula.differentiates, formula.reads,
                               formula.reads_shapes, formula.reads_results, formula.reads_gradients,
                               formula.needs_gradients, prefix_, stem, number++);
               }));
  }

  void emit_definition(const Record& record) {
    static const std::map<FormKind, std::string> fields{{FormKind::Inplace, "inplace"},
                                                        {FormKind::Out, "out"},
                                                        {FormKind::Copy, "copy"},
                                                        {FormKind::Scatter, "scatter"}};
    const Schema& schema = record.schema();
    const bool has_rule = record.shape || record.view;
    file_.line("  all += {}({{",
               has_rule ? format("{}<{}>::define", record.shape ? "Structured" : "View", function_type(schema))
                        : "define_record");
    file_.line("      .where = {},\n      .schema = {},", location(record.position), string_literal(to_string(schema)));
    file_.line("      .doc = {},\n      .samples = {{{}}},", string_literal(record.doc),
               join(record.samples, ", ", string_literal));
    for (const auto& [kind, field] : fields) {
      for (const Form& form : record.forms) {
        if (form.kind == kind) file_.line("      .{} = {},", field, string_literal(to_string(form.schema)));
      }
    }
    if (record.shape)
      file_.line("      .overwrites = Overwrites::{},\n      .element = {},\n      .transfers = {},", record.overwrites,
                 string_literal(record.element ? record.element->value : ""), Scalar(record.transfers));
    if (record.view)
      file_.line("      .reads = ViewReads::{},\n      .tracked = {},", record.reads, Scalar(record.tracked));
    file_.line("      .nested = NestedRule::{},", record.nested);
    emit_derivative("derivative", record.derivative, "grad");
    emit_derivative("nested_derivative", record.nested_derivative, "nested_grad");
    file_.line("  }}{});", has_rule ? ", " + prefix_ + "rule" : "");
    for (const KernelEntry& kernel : record.kernels) {
      if (!is_composite_key(kernel.key)) continue;
      const bool takes_nested = record.nested_composite || kernel.key.ends_with("NestedTensor");
      file_.line("  all += register_kernel(\"{}\", {}, {}(static_cast<std::add_pointer_t<{}>>(composite::{})), {});",
                 schema.full_name(), composite_enumerator(kernel.key), takes_nested ? "" : "for_dense_only",
                 function_type(schema), kernel.function.value, location(kernel.function.position));
    }
    if (!has_composite_for_forms(record)) return;
    for (const Form& form : std::span(record.forms).subspan(1))
      file_.line("  all += register_through_origin(\"{}\", {});", form.schema.full_name(), location(record.position));
  }

  static std::string composite_enumerator(const std::string& key) {
    const std::string kind = key.starts_with("CompositeImplicit") ? "Composite::Implicit" : "Composite::Explicit";
    return kind + (key.ends_with("NestedTensor") ? "Nested" : "") +
           (key.ends_with("NonFunctional") ? "NonFunctional" : "");
  }

  const SourceFile& source_;
  OutputFile& file_;
  std::string prefix_;
};

void declare_composites(const Model& model, const std::string& name, OutputFile& file) {
  file.line("#include <shunt/ops/core/tensor.h>\n\nnamespace shunt {{\nclass Registration;\n}}");
  open_namespace(file, model.name_space);
  file.line("/// Defines the operators, with their derivatives and composite kernels.\nRegistration register_{}();\n",
            name);
  file.line("namespace composite {{");
  for (const Record* record : model.records()) {
    for (const KernelEntry& kernel : record->kernels) {
      if (!is_composite_key(kernel.key)) continue;
      file.line("{} {}({});", result_type(record->schema()), kernel.function.value,
                parameter_list(record->schema().arguments));
    }
  }
  file.line("}}\n}}");
}

}  // namespace

void emit_definitions(const Model& model, const std::string& name, Output& output) {
  declare_composites(model, name, output.header(name + "_composites.h"));
  const auto function_of = [&](std::size_t index) { return format("register_{}_part{}", name, index); };
  for (std::size_t index = 0; index < model.files.size(); ++index) {
    const SourceFile& source = model.files[index];
    OutputFile& file = output.source(source.stem + "_operators.cpp");
    file.line("#include <shunt/ops/records/structured.h>\n#include <shunt/ops/records/view.h>");
    if (std::ranges::any_of(source.records, has_composite_for_forms))
      file.line("#include <shunt/ops/records/origin.h>");
    if (model.name_space != "shunt") file.line("#include <shunt/ops/operators.h>");
    for (const std::string& header : source.includes) file.line("#include <{}>", header);
    file.line("\n#include \"{0}.h\"\n#include \"{0}_composites.h\"", name);
    open_namespace(file, model.name_space);
    Definitions(source, file).emit(function_of(index));
    if (index == 0) {
      for (std::size_t i = 1; i < model.files.size(); ++i) file.line("Registration {}();", function_of(i));
      file.line("\nRegistration register_{}() {{\n  Registration all;", name);
      for (std::size_t i = 0; i < model.files.size(); ++i) file.line("  all += {}();", function_of(i));
      file.line("  return all;\n}}");
    }
    file.line("\n}}");
  }
}

}  // namespace shunt::codegen
