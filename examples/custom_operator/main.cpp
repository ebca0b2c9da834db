// An operator of our own, from the record in gates.yaml, and a layer that logs every call.
#include <exception>
#include <iostream>

#include <shunt/dispatcher/registration.h>
#include <shunt/shunt.h>

#include "gates.h"
#include "gates_composites.h"
#include "gates_cpu.h"

namespace {

// One boxed kernel serves every operator.
void log_call(shunt::Call call, shunt::Arguments arguments, shunt::Results results) {
  std::cout << "  " << call.op().name() << '(' << shunt::join(arguments) << ")\n";
  const shunt::ExcludeGuard outermost_calls_only(call.kernel().key.layer);
  call.redispatch(arguments, results);
}

}  // namespace

int main() try {
  shunt::Registration operators = gates::register_gates();
  operators += gates::cpu::register_gates();
  const shunt::UserLayer logging("Logging");
  const shunt::Registration logger = shunt::register_fallback(logging, log_call);

  const shunt::Tensor x = shunt::tensor({-1.0, 0.0, 2.0}, shunt::dtype(shunt::kDouble).requires_grad(true));
  {
    const shunt::IncludeGuard log(logging);
    std::cout << "Forward:\n";
    const shunt::Tensor loss = gates::swish(x, 1.5).sum();
    std::cout << "Backward:\n";
    loss.backward();
  }
  std::cout << "The gradient is " << x.grad() << '\n';

  shunt::autograd::gradcheck([](shunt::TensorList inputs) { return std::vector{gates::swish(inputs[0], 1.5)}; }, x);
  std::cout << "It agrees with finite differences.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
