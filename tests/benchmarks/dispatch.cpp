// The cost of a call alone: an operator whose kernel does nothing, reached in each way.
#include "measure.h"

#ifdef PEER
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#else
#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/typed_operator.h>
#endif

using lib::Tensor;

namespace {

void nothing(const Tensor& /*self*/) {}

}  // namespace

#ifdef PEER

void measure_dispatch() {
  torch::Library library(torch::Library::DEF, "bench", std::nullopt, __FILE__, __LINE__);
  library.def("nothing(Tensor self) -> ()");
  library.def("recorded(Tensor self) -> ()");
  const auto boxed = c10::Dispatcher::singleton().findSchemaOrThrow("bench::nothing", "");
  const auto typed = boxed.typed<void(const Tensor&)>();
  static const auto recorded =
      c10::Dispatcher::singleton().findSchemaOrThrow("bench::recorded", "").typed<void(const Tensor&)>();
  library.impl("nothing", c10::DispatchKey::CPU, TORCH_FN(nothing));
  library.impl("nothing", c10::DispatchKey::Autograd, torch::CppFunction::makeFallthrough());
  library.impl("recorded", c10::DispatchKey::CPU, TORCH_FN(nothing));
  library.impl("recorded", c10::DispatchKey::Autograd, [](c10::DispatchKeySet keys, const Tensor& self) {
    const at::AutoDispatchBelowADInplaceOrView beneath;
    recorded.redispatch(keys & c10::after_ADInplaceOrView_keyset, self);
  });

  const Tensor plain = lib::randn({4});
  const Tensor trained = lib::randn({4}).requires_grad_(true);
  torch::jit::Stack stack;
  measure("call/typed", [&] { typed.call(plain); });
  measure("call/autograd", [&] { recorded.call(trained); });
  measure("call/boxed", [&] {
    stack.emplace_back(plain);
    boxed.callBoxed(stack);
  });
}

#else

void measure_dispatch() {
  using namespace shunt;
  static constinit TypedOperator<void(const Tensor&)> typed{"bench::nothing"};
  static constinit TypedOperator<void(const Tensor&)> recorded{"bench::recorded"};
  const auto kernel = [](const Tensor& self) { nothing(self); };  // Known when compiling, as with TORCH_FN.
  Registration library = define_operator("bench::nothing(Tensor self) -> ()", "CPU", kernel);
  library += define_operator("bench::recorded(Tensor self) -> ()", "CPU", kernel);
  library += register_kernel("bench::recorded", "Autograd", [](Call call, const Tensor& self) {
    const ExcludeGuard beneath(Layer::Autograd);
    recorded.redispatch(call, self);
  });
  const Operator& boxed = Operator::find("bench::nothing");

  const Tensor plain = lib::randn({4});
  const Tensor trained = lib::randn({4}).requires_grad_(true);
  measure("call/typed", [&] { typed(plain); });
  measure("call/autograd", [&] { recorded(trained); });
  measure("call/boxed", [&] {
    const Value argument = Value::borrow(plain);
    boxed.call_boxed({&argument, 1}, {});
  });
}

#endif
