#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include <shunt/dispatcher/backend.h>
#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/dispatch_key.h>
#include <shunt/dispatcher/registry.h>

namespace shunt {
namespace {

constexpr std::array<std::string_view, 5> kCompositeNames{
    "", "CompositeImplicitAutograd", "CompositeImplicitAutogradNestedTensor", "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional"};

std::vector<DispatchKey> all_keys() {
  std::vector<DispatchKey> keys{Composite::Implicit, Composite::ImplicitNested, Composite::Explicit,
                                Composite::ExplicitNonFunctional, DispatchKey(Layer::Autograd, std::nullopt, true)};
  for (const Layer layer : Registry::instance().layers()) {
    if (layer != Layer::Backend) keys.emplace_back(layer);
    for (const Backend backend : backends()) keys.emplace_back(layer, backend);
  }
  return keys;
}

}  // namespace

DispatchKey::DispatchKey(std::string_view name) {
  std::vector<std::string> names;
  for (const DispatchKey key : all_keys()) {
    if (names.emplace_back(to_string(key)) == name) {
      *this = key;
      return;
    }
  }
  fail("there is no dispatch key '{}'{}", name, suggestion(name, names));
}

std::string to_string(Layer layer) { return Registry::instance().layer_name(layer); }

std::string to_string(DispatchKey key) {
  if (key.composite != Composite::No) return std::string(kCompositeNames.at(static_cast<std::size_t>(key.composite)));
  return (key.layer == Layer::Backend ? "" : to_string(key.layer)) + (key.nested ? "NestedTensor" : "") +
         (key.backend ? to_string(*key.backend) : "");
}

void check_new_key_name(std::string_view name) {
  const auto allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || !std::ranges::all_of(name, allowed)) {
    fail("'{}' cannot name a layer or a backend: use letters, digits and '_'", name);
  }
  for (const DispatchKey key : all_keys()) {
    if (to_string(key) == name) fail("there is a dispatch key '{}' already; choose another name", name);
  }
}

}  // namespace shunt
