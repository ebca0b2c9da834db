// `shunt ops`.
#include <algorithm>
#include <cctype>
#include <iostream>
#include <map>
#include <set>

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

}  // namespace shunt::tools
