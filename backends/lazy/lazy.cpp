#include <shunt/backends/lazy/lazy.h>
#include <shunt/backends/lazy/pending.h>
#include <shunt/dispatcher/registration.h>
#include <shunt/graph/print.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/records/destination.h>
#include <shunt/ops/records/fill.h>

namespace shunt::lazy {
namespace {

// The arguments of the call as the CPU will get them, with each tensor passed through `change`.
template <class Change>
Values for_cpu(Arguments arguments, const Change& change) {
  Values changed(arguments.begin(), arguments.end());
  for (Value& argument : changed) {
    if (argument.kind() == Value::Kind::Device && argument.to<Device>() == kLazy) argument = kCPU;
    argument.replace_tensors(change);
  }
  return changed;
}

// False if the results' sizes depend on data, or a result is no tensor.
bool defer(const Operator& op, Arguments arguments, Results results) {
  if (results.empty() || !run_on_meta(op, MetaTwins()(arguments), results)) return false;
  std::vector<TensorSpec> specs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!op.schema().results[i].type.is_tensor()) return false;
    results[i].for_each_tensor([&](const TensorBase& twin) { specs.push_back(twin.spec()); });
  }
  // A tensor from elsewhere is copied, since its owner may change it before the call runs.
  const auto as_value = [](const TensorBase& tensor) {
    return tensor.device() == kLazy ? as_tensor(tensor)
                                    : constant(as_tensor(tensor).to(kCPU, tensor.dtype(), false, true));
  };
  const std::vector<Tensor> values = record(op, for_cpu(arguments, as_value), specs);
  auto next = values.begin();
  for (Value& result : results) {
    result.replace_tensors([&](const TensorBase& twin) { return twin.defined() ? *next++ : (++next, Tensor()); });
  }
  return true;
}

void record_or_run(Call call, Arguments arguments, Results results) {
  const Operator& op = call.op();
  const bool stays = result_device(arguments, kLazy.backend(), transfers(op)) == kLazy;
  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  if (stays && defer(op, arguments, results)) return;
  op.call_boxed(for_cpu(arguments,
                        [](const TensorBase& tensor) {
                          return tensor.device() == kLazy ? evaluate(tensor).contiguous() : as_tensor(tensor);
                        }),
                results);
  for (Value& result : stays ? results : Results()) {
    result.replace_tensors(
        [](const TensorBase& host) { return host.defined() ? constant(as_tensor(host)) : Tensor(); });
  }
}

}  // namespace

std::string pending_graph(const Tensor& tensor) {
  if (tensor.device() != kLazy) fail("pending_graph: expected a tensor on lazy, but got {}", summary(tensor));
  const ExcludeGuard on_values(functionalization::kUserLayers);
  return to_string(graph_of(functionalization::read(tensor)));
}

Registration register_lazy() {
  const Backend backend = register_backend({.name = "Lazy", .functional = true});
  if (backend != kLazy.backend()) fail("Lazy must be the first backend to register");
  return register_fallback(backend, record_or_run);
}

}  // namespace shunt::lazy
