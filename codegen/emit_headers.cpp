#include <algorithm>
#include <array>
#include <map>

#include "cpp.h"
#include "emitters.h"

namespace shunt::codegen {
namespace {

// The parameters with TensorOptions in the place of a factory's four, or nothing for another operator.
struct WithOptions {
  std::string parameters;
  std::string arguments;
};

std::optional<WithOptions> with_options(const std::vector<Parameter>& parameters) {
  static const std::array<std::string, 4> names{"dtype", "layout", "device", "pin_memory"};
  const auto found = std::ranges::search(parameters, names, {}, &Parameter::name);
  if (found.empty()) return std::nullopt;
  const std::vector<Parameter> before(parameters.begin(), found.begin());
  const std::vector<Parameter> after(found.end(), parameters.end());
  const auto joined = [](std::vector<std::string> parts) {
    std::erase(parts, "");
    return join(parts);
  };
  const std::optional<Literal>& dtype = found.front().default_value;
  const std::string usual =
      dtype && dtype->kind == Literal::Kind::Word ? format(".value_or({})", default_value(*dtype)) : "";
  return WithOptions{joined({parameter_list(before, true), "TensorOptions options = {}", parameter_list(after, true)}),
                     joined({argument_list(before),
                             "options.dtype_opt()" + usual + ", std::nullopt, options.device_opt(), std::nullopt",
                             argument_list(after)})};
}

// The forms of each function's name, in the records' order.
using Overloads = std::map<std::string, std::vector<const Form*>>;

Overloads overloads_of(const std::vector<const Record*>& records) {
  Overloads overloads;
  for (const Record* record : records) {
    for (const Form& form : record->forms) overloads[function_name(form)].push_back(&form);
  }
  return overloads;
}

// C++ cannot choose between two overloads that differ only where both have defaults. The longer one, or else the later,
// gives up its defaults as far as the first difference.
std::vector<Parameter> unambiguous_parameters(const Form& form, const Overloads& overloads) {
  std::vector<Parameter> parameters = function_parameters(form);
  bool is_later = true;
  for (const Form* other : overloads.at(function_name(form))) {
    is_later = is_later && other != &form;
    if (other == &form) continue;
    const std::vector<Parameter> others = function_parameters(*other);
    const auto [own, theirs] = std::ranges::mismatch(parameters, others, {}, &Parameter::type, &Parameter::type);
    const auto has_default = [](const Parameter& parameter) { return parameter.default_value.has_value(); };
    const bool yields = parameters.size() == others.size() ? is_later : parameters.size() > others.size();
    if (yields && own != parameters.end() && std::all_of(theirs, others.end(), has_default)) own->default_value.reset();
  }
  return parameters;
}

// `qualifier` is " const" for a method.
void declare(OutputFile& file, const Form& form, const std::vector<Parameter>& parameters,
             const std::string& qualifier) {
  const std::string head = result_type(form.schema) + " " + function_name(form);
  const auto options = form.kind == FormKind::Plain ? with_options(parameters) : std::nullopt;
  file.line("{}({}){};", head, parameter_list(parameters, !options), qualifier);
  if (!options) return;
  file.line("inline {}({}){} {{ return with_options({}({}), options); }}", head, options->parameters, qualifier,
            function_name(form), options->arguments);
}

void declare_functions(OutputFile& file, const std::string& name_space, const std::vector<const Record*>& records) {
  file.line("#include <shunt/ops/core/tensor.h>");
  open_namespace(file, name_space);
  const Overloads overloads = overloads_of(records);
  for (const Record* record : records) {
    file.line("{}", comment(record->doc));
    for (const Form& form : record->forms) declare(file, form, unambiguous_parameters(form, overloads), "");
    file.line();
  }
  file.line("}}");
}

}  // namespace

void emit_headers(const Model& model, const std::string& name, Output& output) {
  OutputFile& all = output.header(name + ".h");
  if (model.name_space != "shunt") return declare_functions(all, model.name_space, model.records());

  std::map<std::string, std::vector<const Record*>> by_header;
  OutputFile& methods = output.source("tensor_methods.inc");
  for (const Record* record : model.records()) {
    const std::string& stem = record->schema().name;
    by_header[stem.ends_with('_') ? stem.substr(0, stem.size() - 1) : stem].push_back(record);
  }
  for (const auto& [stem, records] : by_header) {
    const Overloads overloads = overloads_of(records);
    for (const Record* record : records) {
      for (const Form& form : record->forms) {
        if (has_method(*record, form))
          declare(methods, form, without_self(unambiguous_parameters(form, overloads)), " const");
      }
    }
    declare_functions(output.header(stem + ".h"), model.name_space, records);
    all.line("#include <shunt/ops/{}.h>", stem);
  }
}

}  // namespace shunt::codegen
