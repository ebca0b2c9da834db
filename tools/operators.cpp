// What can be told of operators without a backend: `shunt ops`, `shunt explain` and `shunt check --compliance`.
#include <algorithm>
#include <array>
#include <cctype>
#include <iostream>
#include <map>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/resolution.h>
#include <shunt/ops/check/compliance.h>
#include <shunt/ops/nested/rules.h>
#include <shunt/ops/records/fill.h>

#include "commands.h"

namespace shunt::tools {
namespace {

bool mentions(std::string_view text, std::string_view word) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return word.empty() || !std::ranges::search(text, word, {}, lower, lower).empty();
}

std::string_view how_lowered(const Operator& op, const Kernel& kernel) {
  switch (nested::rule_of(kernel)) {
    case NestedRule::Pointwise: return "Pointwise";
    case NestedRule::Along: return "Along dimensions";
    case NestedRule::Each: return "Component by component";
    default: break;
  }
  if (kernel.key.composite == Composite::Implicit) return "Made of the others";
  return op.schema().has_aliases() ? "Views" : "With a lowering of their own";
}

struct NamedCell {
  std::string name;
  Cell cell;
};

// In the order in which a call meets them.
std::vector<NamedCell> cells_to_explain() {
  std::vector<NamedCell> cells;
  const auto add = [&](DispatchKey key, Cell cell) { cells.push_back({to_string(key), cell}); };
  for (const Backend backend : backends()) {
    for (const Layer layer : {Layer::Autograd, Layer::InplaceOrView, Layer::Functionalize, Layer::Backend})
      add({layer, backend}, {layer, backend});
  }
  add({Layer::Autograd, std::nullopt, true}, {Layer::Autograd, Backend::CPU, true});
  for (const Backend backend : backends()) add({Layer::NestedTensor, backend}, {Layer::NestedTensor, backend, true});
  return cells;
}

}  // namespace

int list_operators(const std::string& word) {
  bool found = false;
  for (const Operator* op : Operator::all()) {
    const OperatorTraits& traits = op->traits();
    const bool derived = traits.origin != nullptr;
    if (!mentions(op->name(), word) && (derived || !mentions(traits.doc, word))) continue;
    std::cout << to_string(op->schema()) << "\n    "
              << (derived ? format("A form of {}.", traits.origin->name()) : traits.doc) << '\n';
    found = true;
  }
  if (!found) fail("no operator's name or description has '{}'", word);
  return 0;
}

int list_primitives() {
  std::vector<std::string> pointwise;
  int count = 1;
  for (const Operator* op : Operator::all()) {
    if (op->traits().origin != nullptr || !composite_kernels(*op).empty()) continue;
    if (is_pointwise(*op)) {
      pointwise.push_back(op->name());
    } else {
      std::cout << to_string(op->schema()) << '\n';
      ++count;
    }
  }
  std::cout << format("The pointwise family, whose arithmetic is in the records: {}\n{} primitives\n", join(pointwise),
                      count);
  return 0;
}

int list_nested() {
  std::map<std::string_view, std::set<std::string>> names;
  for (const Operator* op : Operator::all()) {
    const Kernel* kernel = serving_kernel(*op, {Layer::NestedTensor, Backend::CPU, true});
    if (kernel == nullptr || op->traits().origin != nullptr) continue;
    const bool fused = kernel->key.composite == Composite::No;
    if (fused || !op->name().starts_with('_'))
      names[fused ? "Fused on the CPU" : how_lowered(*op, *kernel)].insert(op->schema().name);
  }
  std::cout << "| How | Operators |\n| --- | --- |\n";
  for (const auto& [how, all] : names) std::cout << format("| {} | `{}` |\n", how, join(all, "`, `"));
  return 0;
}

int check_compliance(const std::string& word) {
  int passed = 0;
  int failed = 0;
  for (const Operator* op : Operator::all()) {
    if (op->name().find(word) == std::string::npos || composite_kernels(*op).empty()) continue;
    const std::vector<Violation> violations = shunt::check_compliance(*op);
    for (const Violation& violation : violations) std::cout << to_string(violation) << '\n';
    ++(violations.empty() ? passed : failed);
  }
  if (passed + failed == 0) fail("no operator with a composite kernel has '{}' in its name", word);
  std::cout << format("{} passed, {} failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}

int explain(const Operator& op, bool as_json) {
  if (as_json) {
    nlohmann::ordered_json table;
    for (const auto& [name, cell] : cells_to_explain()) {
      const Kernel* kernel = serving_kernel(op, cell);
      table[name] = nullptr;
      if (kernel != nullptr && !kernel->is_fallback) table[name] = to_string(kernel->key);
    }
    std::cout << table.dump(2) << '\n';
    return 0;
  }
  std::cout << to_string(op.schema()) << '\n'
            << op.traits().doc << "\nDefined at " << to_string(op.defined_at()) << ".\n\n";
  const auto print_row = [](std::string_view key, std::string_view server, std::string_view where) {
    std::cout << (where.empty() ? fmt::format("{:<24}{}\n", key, server)
                                : fmt::format("{:<24}{:<40}{}\n", key, server, where));
  };
  print_row("Key", "Served by", "Registered at");
  for (const auto& [name, cell] : cells_to_explain()) {
    if (const Kernel* kernel = serving_kernel(op, cell)) {
      print_row(name, to_string(kernel->key) + (kernel->is_fallback ? " (fallback)" : ""), to_string(kernel->where));
    } else {
      print_row(name, cell.layer <= Layer::NestedTensor ? "(no kernel)" : "(falls through)", "");
    }
  }
  return 0;
}

int explain_what_if(const std::vector<std::string>& keys, bool as_json) {
  const char* name = "what_if::scratch";
  Registration scratch = define_operator(format("{}(Tensor self) -> Tensor", name),
                                         {"An operator with just the kernels that were named."});
  for (const std::string& key : keys) {
    if (key.empty()) continue;
    scratch += register_kernel(name, std::string_view(key), [](const Tensor& self) { return self; }, {"--what-if", 1});
  }
  return explain(Operator::find(name), as_json);
}

}  // namespace shunt::tools
