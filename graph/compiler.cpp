#include <list>

#include <shunt/dispatcher/registry.h>
#include <shunt/graph/compiler.h>
#include <shunt/graph/executor.h>

namespace shunt {
namespace {

// The latest first, under the registry's lock.
auto& compilers() {
  static auto* const all =
      new std::list<std::pair<Backend, GraphCompiler>>;  // Never destroyed, as the registry is not.
  return *all;
}

}  // namespace

Registration register_compiler(Backend backend, GraphCompiler compiler) {
  if (!compiler.compile) fail("register_compiler: the compiler for {} has no `compile`", backend);
  const auto lock = Registry::instance().lock();
  const auto entry = compilers().emplace(compilers().begin(), backend, std::move(compiler));
  ++Registry::generation;
  return Registration([entry] {
    const auto lock = Registry::instance().lock();
    compilers().erase(entry);
    ++Registry::generation;
  });
}

GraphCompiler compiler_for(Backend backend) {
  const auto lock = Registry::instance().lock();
  for (const auto& [served, compiler] : compilers()) {
    if (served == backend) return compiler;
  }
  if (!is_functional(backend)) return {[](Graph graph) { return Executor(std::move(graph)); }};
  return {[](Graph graph) {
    return [graph = std::move(graph)](TensorList inputs) {
      const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
      return interpret(graph, inputs);
    };
  }};
}

}  // namespace shunt
