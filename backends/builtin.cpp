// Registers what every program gets, in order, when the library is loaded.
#include <shunt/backends/cpu/target.h>

#include <shunt/backends/c/host.h>
#include <shunt/backends/cpu/fusion.h>
#include <shunt/backends/lazy/lazy.h>
#include <shunt/dispatcher/plugin.h>
#include <shunt/graph/capture/tracer.h>
#include <shunt/ops/autograd/derivative.h>
#include <shunt/ops/functionalize/layer.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/views/inplace_or_view.h>

#include "operators_cpu.h"

namespace shunt {

// Static linking asks for it by this name.
extern "C" [[gnu::constructor(200)]] void shunt_register_builtins() {
  cpu::choose_target();
  Registration all = autograd::register_autograd();
  all += register_inplace_or_view();
  all += functionalization::register_functionalize();
  all += capture::register_capture();
  all += capture::register_stand_ins();
  all += lazy::register_lazy();
  all += register_operators();
  all += cpu::register_operators();
  all += cpu::register_fusion();
  all.keep();
  detail::start_c_plugin = c::start_plugin;
}

}  // namespace shunt
