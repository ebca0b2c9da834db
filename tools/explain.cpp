// `shunt explain`.
#include <iostream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/resolution.h>

#include "commands.h"

namespace shunt::tools {
namespace {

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
