#include "reader.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <sstream>

#include "expression.h"
#include "forms.h"
#include "yaml.h"

namespace shunt::codegen {
namespace {

constexpr const char* kNestedKey = "AutogradNestedTensor";
constexpr const char* kNestedComposite = "CompositeImplicitAutogradNestedTensor";
constexpr std::size_t kMostSignatures = 16;
constexpr int kMostOverloads = 64;

void require_cpp_name(const std::string& name, const Position& position) {
  if (!is_identifier(name) || is_cpp_keyword(name))
    refuse(position, format("'{}' cannot be a name in C++; choose another", name));
}

// One of some words, spelled as the enumerator that stands for it.
std::string enumerator(const Yaml& node, const std::vector<std::string>& choices) {
  require_one_of(node.text(), choices, "choice");
  std::string word = node.text().value;
  word[0] = static_cast<char>(std::toupper(word[0]));
  return word;
}

bool flag(const Yaml& node) { return enumerator(node, {"true", "false"}) == "True"; }

std::string on_one_line(const std::string& text) {
  std::istringstream words(text);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

// Reads one record for one of its signatures.
class RecordReader {
 public:
  RecordReader(const Yaml& node, const Text& signature, const std::string& name_space, bool shared)
      : node_(node), shared_(shared), builtin_(name_space == "shunt") {
    record_.position = signature.position;
    try {
      schema_ = parse_schema(signature.value);
    } catch (const SyntaxError& error) {
      refuse(position_in(signature, error.offset()), error.problem());
    }
    if (schema_.name.starts_with(name_space + "::")) schema_.name.erase(0, name_space.size() + 2);
    if (schema_.name.find(':') != std::string::npos)
      refuse(signature.position, format("this file's namespace is '{}'", name_space));
    require_cpp_name(schema_.name, signature.position);
    for (const Parameter& argument : schema_.arguments) require_cpp_name(argument.name, signature.position);
    if (!builtin_) schema_.name = name_space + "::" + schema_.name;
    record_.forms.push_back({FormKind::Plain, schema_});
  }

  Record read(const std::vector<std::string>& keys) {
    record_.doc = on_one_line(node_.require("doc").text().value);
    read_shape();
    read_view();
    if (const auto variants = node_.find("variants"))
      std::ranges::for_each(variants->items(), [&](const Yaml& item) { read_variant(item.text()); });
    if (const auto dispatch = node_.find("dispatch")) read_dispatch(*dispatch, keys);
    read_nested();
    if (const auto grad = node_.find("grad")) read_grad(*grad);
    return record_;
  }

 private:
  std::optional<Text> rule(const std::string& field) const {
    const auto node = node_.find(field);
    if (!node) return std::nullopt;
    names_used(node->text(), argument_names(schema_));
    return node->text();
  }

  // A field that means something only beside another.
  std::optional<Yaml> beside(const std::string& needed, const std::string& field) const {
    auto node = node_.find(field);
    if (node && !node_.find(needed))
      refuse(node->position(), format("'{}' needs a '{}' rule in the same record", field, needed));
    return node;
  }

  void read_shape() {
    record_.shape = rule("shape");
    const auto is_tensor = [](const Parameter& parameter) { return parameter.type.is_one_tensor(); };
    if (record_.shape &&
        (schema_.has_aliases() || schema_.results.empty() || !std::ranges::all_of(schema_.results, is_tensor))) {
      refuse(record_.shape->position,
             "a shape rule describes fresh tensors; for an in-place form add `variants: [inplace]`");
    }
    if (const auto element = beside("shape", "element")) {
      const auto is_operand = [&](const Parameter& argument) {
        return is_tensor(argument) || argument.type == Type{BaseType::Scalar};
      };
      if (schema_.results.size() != 1 || !std::ranges::all_of(schema_.arguments, is_operand)) {
        refuse(element->position(), "'element' needs one result, and arguments that are all Tensor or Scalar");
      }
      record_.element = rule("element");
      record_.overwrites = "Any";
    }
    if (const auto field = beside("shape", "overwrites"))
      record_.overwrites = enumerator(*field, {"nothing", "self", "any", "repeatedly"});
    if (const auto field = beside("shape", "transfers")) record_.transfers = flag(*field);
  }

  void read_view() {
    record_.view = rule("view");
    if (const auto field = beside("view", "reads")) record_.reads = enumerator(*field, {"sizes", "strides", "storage"});
    if (const auto field = beside("view", "tracked")) record_.tracked = flag(*field);
    if (!record_.view) return;
    const auto is_plain = [](const Parameter& argument) {
      return !argument.type.is_tensor() && argument.type.base != BaseType::String &&
             (!argument.type.list || argument.type == Type{.base = BaseType::Int, .list = true});
    };
    if (record_.shape || schema_.results.size() != 1 || schema_.aliased_argument(0) != 0 ||
        !schema_.arguments[0].type.is_one_tensor() ||
        !std::all_of(schema_.arguments.begin() + 1, schema_.arguments.end(), is_plain)) {
      refuse(record_.view->position,
             "a view has no shape rule, and a signature like f(Tensor(a) self, int dim, int[] size) -> Tensor(a)");
    }
    record_.forms.push_back(derive_form(FormKind::Copy, schema_, std::nullopt, record_.view->position));
  }

  // "out", or "out=Tensor_out" to name the overload.
  void read_variant(const Text& text) {
    const std::size_t equals = text.value.find('=');
    const Text variant{text.value.substr(0, equals), text.position};
    require_one_of(variant, {"method", "inplace", record_.view ? "scatter" : "out"}, "variant");
    if (variant.value == "method") {
      const auto self = schema_.find_argument("self");
      if (!builtin_ || !self || !schema_.arguments[*self].type.is_one_tensor()) {
        if (builtin_ && shared_) return;
        refuse(text.position, "only a built-in operator with a `Tensor self` can be a method");
      }
      record_.method = true;
      return;
    }
    if (!record_.view && schema_.has_aliases())
      refuse(text.position, "an operator with alias annotations needs a 'view' rule to have forms");
    static const std::map<std::string, FormKind> kinds{
        {"inplace", FormKind::Inplace}, {"out", FormKind::Out}, {"scatter", FormKind::Scatter}};
    // The name of an overload belongs to the record's first signature.
    const bool named = equals != std::string::npos && record_.position.line == node_.require("func").position().line;
    const auto overload = named ? std::optional(text.value.substr(equals + 1)) : std::nullopt;
    record_.forms.push_back(derive_form(kinds.at(variant.value), schema_, overload, text.position));
  }

  void read_dispatch(const Yaml& node, const std::vector<std::string>& keys) {
    for (const auto& [key, value] : node.entries()) {
      require_one_of(key, keys, "dispatch key");
      if (record_.view && key.value != kNestedComposite)
        refuse(key.position, "a view needs no kernels for dense tensors");
      require_cpp_name(value.text().value, value.position());
      record_.kernels.push_back({key.value, value.text()});
    }
  }

  // Our own composites read sizes unless they say otherwise. Those of users get nested tensors as any others.
  void read_nested() {
    const auto has_kernel = [&](std::string_view part) {
      return std::ranges::any_of(record_.kernels,
                                 [&](const KernelEntry& kernel) { return kernel.key.find(part) != std::string::npos; });
    };
    if (record_.element && !has_kernel(kNestedComposite)) record_.nested = "Pointwise";
    if (has_kernel(kNestedComposite) || (!record_.element && has_kernel("NestedTensor"))) record_.nested = "Own";
    record_.nested_composite = !builtin_;
    const auto field = node_.find("nested");
    if (!field) return;
    record_.nested = enumerator(*field, {"pointwise", "along", "each", "composite"});
    const bool on_tensors =
        !schema_.arguments.empty() && schema_.arguments[0].type.is_one_tensor() && !schema_.has_aliases() &&
        std::ranges::all_of(schema_.results, [](const Parameter& result) { return result.type.is_one_tensor(); });
    if (has_kernel(kNestedComposite))
      refuse(field->position(), format("give either 'nested' or a {} kernel", kNestedComposite));
    if (record_.nested != "Composite") {
      if (!on_tensors)
        refuse(field->position(), "this rule needs a tensor as the first argument, and fresh tensors as results");
      return;
    }
    if (!has_kernel("CompositeImplicitAutograd"))
      refuse(field->position(), "there is no CompositeImplicitAutograd kernel");
    record_.nested = "Own";
    record_.nested_composite = true;
  }

  void read_grad(const Yaml& node) {
    if (record_.view && node.is_map())
      refuse(node.position(), "a view's derivative is derived; leave it out, or write `grad: none`");
    record_.derivative = read_derivative(node);
    if (const auto nested = node.is_map() ? node.find(kNestedKey) : std::nullopt)
      record_.nested_derivative = read_derivative(*nested);
  }

  Derivative read_derivative(const Yaml& node) const {
    if (!node.is_map()) {
      if (node.text().value != "none")
        refuse(node.position(), "expected `none`, or a line `argument: formula` for each tensor");
      return {.constant = ~0U};
    }
    Derivative derivative;
    std::uint32_t covered = 0;
    for (const auto& [key, value] : node.entries()) {
      const std::uint32_t arguments = key.value == kNestedKey ? 0 : tensors_named(key);
      if ((arguments & covered) != 0) refuse(key.position, "this argument has a formula already");
      covered |= arguments;
      if (arguments == 0) continue;
      if (value.text().value == "none") {
        derivative.constant |= arguments;
      } else {
        derivative.formulas.push_back(analyze_formula(schema_, arguments, value.text()));
      }
    }
    return derivative;
  }

  // "self", or "input, weight" for one formula that gives a tuple.
  std::uint32_t tensors_named(const Text& key) const {
    std::uint32_t set = 0;
    std::istringstream names(key.value);
    for (std::string name; std::getline(names >> std::ws, name, ',');) {
      require_one_of({name, key.position}, argument_names(schema_), "argument");
      const std::size_t index = schema_.argument_index(name);
      const bool tensor = schema_.arguments[index].type.is_tensor();
      if (!tensor && !shared_) refuse(key.position, format("'{}' is no tensor, so it has no gradient", name));
      if ((set >> index) != 0) refuse(key.position, "name the arguments in the signature's order");
      set |= tensor ? 1U << index : 0;
    }
    return set;
  }

  const Yaml& node_;
  bool shared_;  // Whether the record has other signatures, to which a part of it may apply instead.
  bool builtin_;
  Schema schema_;
  Record record_;
};

// Gives each sample to every signature that it fits.
void read_samples(const Yaml& node, std::span<Record> overloads) {
  for (const Yaml& item : node.items()) {
    const Text sample = item.text();
    std::optional<SyntaxError> mismatch;
    bool fits = false;
    for (Record& record : overloads) {
      try {
        parse_sample(record.schema(), sample.value);
        record.samples.push_back(sample.value);
        fits = true;
      } catch (const SyntaxError& error) {
        if (!mismatch || error.offset() > mismatch->offset()) mismatch = error;
      }
    }
    if (!fits && mismatch) refuse(position_in(sample, mismatch->offset()), mismatch->problem());
  }
  for (const Record& record : overloads) {
    if (record.samples.empty()) refuse(node.position(), format("no sample fits {}", record.schema()));
  }
}

void read_record(const Yaml& node, const std::string& name_space, const std::vector<std::string>& keys,
                 SourceFile& file) {
  node.allow_only({"func", "also", "doc", "variants", "shape", "element", "overwrites", "transfers", "view", "reads",
                   "tracked", "nested", "dispatch", "grad", "samples"});
  std::vector<Text> signatures{node.require("func").text()};
  if (const auto also = node.find("also")) {
    for (const Yaml& item : also->items()) signatures.push_back(item.text());
    if (signatures.size() > kMostSignatures)
      refuse(also->position(), format("a record has up to {} signatures", kMostSignatures));
  }
  for (const Text& signature : signatures) {
    file.records.push_back(RecordReader(node, signature, name_space, signatures.size() > 1).read(keys));
  }
  read_samples(node.require("samples"), std::span(file.records).last(signatures.size()));
}

SourceFile read_file(const Yaml& root, const std::string& name_space, const std::vector<std::string>& keys) {
  SourceFile file{std::filesystem::path(root.position().file).stem()};
  if (const auto includes = root.find("includes")) {
    for (const Yaml& item : includes->items()) {
      const std::string& header = file.includes.emplace_back(item.text().value);
      if (header.find_first_of("<>\"\r\n") != std::string::npos)
        refuse(item.position(), "give the header's path alone");
    }
  }
  for (const Yaml& node : root.require("operators").items()) read_record(node, name_space, keys, file);
  return file;
}

void check_names_are_distinct(const Model& model) {
  std::map<std::string, Position> seen;
  std::map<std::string, int> overloads;
  for (const Record* record : model.records()) {
    for (const auto& [kind, schema] : record->forms) {
      if (++overloads[schema.name] > kMostOverloads)
        refuse(record->position, format("{} has more than {} overloads", schema.name, kMostOverloads));
      const std::string types =
          join(schema.arguments, ", ", [](const Parameter& argument) { return to_string(argument.type); });
      for (const std::string& name : {schema.full_name(), format("{}({})", schema.name, types)}) {
        const auto [first, fresh] = seen.emplace(name, record->position);
        if (!fresh)
          refuse(record->position,
                 format("{} is declared already, at {}:{}", name, first->second.file, first->second.line));
      }
    }
  }
}

}  // namespace

Model read_model(const std::vector<std::string>& paths, const std::vector<std::string>& backends) {
  std::vector<std::string> keys{"CompositeImplicitAutograd", "CompositeImplicitAutogradNestedTensor",
                                "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional"};
  for (const std::string& backend : backends) keys.insert(keys.end(), {backend, "NestedTensor" + backend});
  Model model;
  for (const std::string& path : paths) {
    const Yaml root = Yaml::load(path);
    root.allow_only({"namespace", "includes", "operators"});
    const Text name_space = root.require("namespace").text();
    require_cpp_name(name_space.value, name_space.position);
    if (!model.files.empty() && name_space.value != model.name_space) {
      refuse(name_space.position,
             format("the files of one run share a namespace, and the others have '{}'", model.name_space));
    }
    model.name_space = name_space.value;
    SourceFile file = read_file(root, model.name_space, keys);
    if (std::ranges::count(model.files, file.stem, &SourceFile::stem) > 0)
      refuse(root.position(), "another file has the same name");
    model.files.push_back(std::move(file));
  }
  check_names_are_distinct(model);
  return model;
}

std::string read_kernels(const std::string& path, Model& model) {
  const Yaml root = Yaml::load(path);
  root.allow_only({"backend", "namespace", "kernels"});
  const Text backend = root.require("backend").text();
  const auto name_space = root.find("namespace");
  const Text inner = name_space ? name_space->text() : backend;
  require_cpp_name(inner.value, inner.position);
  if (!is_identifier(backend.value)) refuse(backend.position, "a backend's name has only letters, digits and '_'");
  if (name_space) model.backend_namespaces[backend.value] = inner.value;
  std::map<std::string, Record*> records;
  std::vector<std::string> names;
  for (SourceFile& file : model.files) {
    for (Record& record : file.records) records[names.emplace_back(record.schema().full_name())] = &record;
  }
  for (const auto& [name, function] : root.require("kernels").entries()) {
    const auto found = records.find(name.value);
    if (found == records.end())
      refuse(name.position, format("there is no record of '{}'{}", name.value, suggestion(name.value, names)));
    std::vector<KernelEntry>& kernels = found->second->kernels;
    if (found->second->view) refuse(name.position, "a view needs no kernels");
    if (std::ranges::count(kernels, backend.value, &KernelEntry::key) > 0)
      refuse(name.position, format("it has a kernel for {} already", backend.value));
    require_cpp_name(function.text().value, function.position());
    kernels.push_back({backend.value, function.text()});
  }
  return backend.value;
}

}  // namespace shunt::codegen
