// What a kernel is registered under: one cell of an operator's table, a layer on every backend, or a composite.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <shunt/dispatcher/keys.h>

namespace shunt {

// A composite kernel is made of calls to other operators, so it serves any backend.
enum class Composite : std::uint8_t {
  No,
  Implicit,               // CompositeImplicitAutograd: its derivative is that of its calls.
  ImplicitNested,         // CompositeImplicitAutogradNestedTensor: the same, for nested tensors only.
  Explicit,               // CompositeExplicitAutograd: it has a derivative of its own.
  ExplicitNonFunctional,  // CompositeExplicitAutogradNonFunctional: the same, but it needs strided memory.
};

struct DispatchKey {
  constexpr DispatchKey(Backend only) : backend(only) {}
  constexpr DispatchKey(Layer on, std::optional<Backend> only = std::nullopt, bool nested_only = false)
      : layer(on), backend(only), nested(nested_only) {}
  constexpr DispatchKey(Composite kind) : composite(kind) {}
  // "CPU", "Autograd", "AutogradCPU", "AutogradNestedTensor", "CompositeImplicitAutograd", a user's layer, ...
  DispatchKey(std::string_view name);
  DispatchKey(const char* name) : DispatchKey(std::string_view(name)) {}

  constexpr bool operator==(const DispatchKey&) const = default;

  Layer layer = Layer::Backend;
  std::optional<Backend> backend;
  bool nested = false;  // Only in calls with a nested tensor.
  Composite composite = Composite::No;
};

std::string to_string(Layer layer);
std::string to_string(DispatchKey key);

// Refuses a name for a new layer or backend that is no identifier, or is a key already.
void check_new_key_name(std::string_view name);

}  // namespace shunt
