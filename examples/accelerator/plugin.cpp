// A backend for a simulated accelerator.
//
//   build/examples/mlp --plugin build/examples/libsim.so --backend sim
#include <shunt/dispatcher/plugin.h>

#include "memory.h"
#include "operators_sim.h"

namespace shunt::sim {
namespace {

Registration start() {
  const auto memory = std::make_shared<Memory>();
  const Backend backend = register_backend(
      {.name = "Sim", .allocator = memory, .synchronize = [memory](int index) { memory->chip(index).wait(); }});
  Registration all = register_operators();
  // A trip to the host is dear, so a whole cross-entropy makes one, and not one for each of its primitives.
  all += register_cpu_fallback(backend, FallBack::BeforeComposites);
  return all;
}

}  // namespace
}  // namespace shunt::sim

extern "C" const shunt::Plugin shunt_plugin{.start = shunt::sim::start};
