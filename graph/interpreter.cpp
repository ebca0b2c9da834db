#include <algorithm>
#include <unordered_map>

#include <shunt/graph/interpreter.h>
#include <shunt/ops/autograd/engine.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt {
namespace {

class Interpreter {
 public:
  // Each storage moves whole, so the inputs keep their strides and go on sharing it.
  Interpreter(const Program::Inputs& inputs, Device device) : device_(device) {
    std::unordered_map<const Storage*, Tensor> moved;
    for (const auto& [name, input] : inputs) {
      const Tensor& host = input.tensor;
      if (host.is_nested()) {
        values_[name] = host.to(device).detach().requires_grad_(input.requires_grad);
        continue;
      }
      Tensor& storage = moved[host.storage()];
      if (!storage.defined()) {
        const bool whole = host.geometry().is_dense() && std::cmp_equal(host.nbytes(), host.storage()->nbytes());
        storage = (whole ? host : window_on(host, whole_storage(*host.storage(), host.dtype()))).to(device);
      }
      values_[name] = window_on(storage, host.spec()).requires_grad_(input.requires_grad);
    }
  }

  // The tensors under their names.
  using Named = std::map<std::string, Tensor>;

  Interpreter(const Named& tensors, Device device) : device_(device), values_(tensors.begin(), tensors.end()) {}

  Named inputs() const {
    Named all;
    for (const auto& [name, input] : values_) all[name] = input.to<Tensor>();
    return all;
  }

  // All that `results` will look at.
  Named wanted_by(const Program& program) const {
    Named wanted;
    const auto want = [&](const std::string& name) { wanted[name] = tensor(name); };
    std::ranges::for_each(program.outputs, want);
    if (!program.backward) return wanted;
    std::ranges::for_each(program.backward->to, want);
    for (const auto* pairs : {&program.backward->from, &program.backward->second}) {
      for (const auto& [result, cotangent] : *pairs) {
        want(result);
        want(cotangent);
      }
    }
    return wanted;
  }

  void run_steps(const Program& program) {
    for (std::size_t i = 0; i < program.steps.size(); ++i) {
      try {
        execute(program.steps[i]);
      } catch (const Error& error) {
        throw Error(error.kind(), format("steps[{}]: {}", i, error.what()));
      }
    }
  }

  ProgramResults results(const Program& program) const {
    ProgramResults results;
    for (const std::string& name : program.outputs) results.outputs[name] = value(name);
    if (program.backward) results.gradients = differentiate(*program.backward);
    return results;
  }

 private:
  const Value& value(const std::string& name) const {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    std::vector<std::string> names;
    for (const auto& entry : values_) names.push_back(entry.first);
    std::ranges::sort(names);
    fail("no input or earlier result is named '{}'{}", name, suggestion(name, names));
  }

  const Tensor& tensor(const std::string& name) const {
    if (!value(name).is_tensor()) fail("'{}' is {}, and not a tensor", name, value(name));
    return value(name).to<Tensor>();
  }

  std::vector<Tensor> tensors(const std::vector<std::string>& names) const {
    std::vector<Tensor> found(names.size());
    std::ranges::transform(names, found.begin(), [&](const std::string& name) { return tensor(name); });
    return found;
  }

  Value argument(const Program::Argument& source, Type type) const {
    if (type.base == BaseType::Device) return device_;
    if (!source.tensors) return source.constant.borrowed();
    if (!type.list) return tensor(source.tensors->front());
    if (!type.optional_items) return tensors(*source.tensors);
    std::vector<std::optional<Tensor>> items;
    for (const std::string& name : *source.tensors)
      items.push_back(name.empty() ? std::nullopt : std::optional(tensor(name)));
    return items;
  }

  void execute(const Program::Step& step) {
    const Schema& schema = step.op->schema();
    Values arguments;
    for (std::size_t i = 0; i < step.arguments.size(); ++i)
      arguments.push_back(argument(step.arguments[i], schema.arguments[i].type));
    const AutoGradMode mode(!step.no_grad);
    Values flat;
    for (const Value& result : (*step.op)(arguments)) {
      if (result.kind() != Value::Kind::TensorList) {
        flat.push_back(result);
      } else {
        result.for_each_tensor([&](const TensorBase& item) { flat.emplace_back(item); });
      }
    }
    if (flat.size() < step.results.size())
      fail("{} gave {} results, but 'out' names {}", step.op->name(), flat.size(), step.results.size());
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      if (!step.results[i].empty()) values_[step.results[i]] = flat[i];
    }
  }

  Named pull(TensorList results, TensorList cotangents, const std::vector<std::string>& to, bool create_graph) const {
    const std::vector<Tensor> found =
        autograd::grad(results, tensors(to), cotangents, std::nullopt, create_graph, true);
    Named gradients;
    for (std::size_t i = 0; i < to.size(); ++i) gradients[to[i]] = found[i];
    return gradients;
  }

  Named differentiate(const Program::Backward& request) const {
    std::vector<Tensor> results;
    std::vector<Tensor> cotangents;
    for (const auto& [result, cotangent] : request.from) {
      results.push_back(tensor(result));
      cotangents.push_back(tensor(cotangent));
    }
    Named first = pull(results, cotangents, request.to, !request.second.empty());
    if (request.second.empty()) return first;
    results.clear();
    cotangents.clear();
    for (const auto& [input, cotangent] : request.second) {
      if (!first.contains(input)) fail("'second' names '{}', which is not in 'to'", input);
      // A gradient that is constant adds nothing.
      if (!first[input].requires_grad()) continue;
      results.push_back(first[input]);
      cotangents.push_back(tensor(cotangent));
    }
    return pull(results, cotangents, request.to, false);
  }

  Device device_;
  std::unordered_map<std::string, Value> values_;
};

}  // namespace

ProgramResults run_program(const Program& program, const RunMode& mode) {
  const auto compiled = compile([&](const Interpreter::Named& inputs) {
    Interpreter traced(inputs, mode.device);
    traced.run_steps(program);
    return traced.wanted_by(program);
  });
  const auto run_on = [&](const Program::Inputs& inputs) {
    Interpreter interpreter(inputs, mode.device);
    std::optional<FunctionalizeGuard> guard;
    if (mode.functionalize) guard.emplace(*mode.functionalize);
    return synchronized(mode.device, [&] {
      if (!mode.compile) {
        interpreter.run_steps(program);
        return interpreter.results(program);
      }
      if (mode.inspect && &inputs == &program.inputs) mode.inspect(compiled.capture(interpreter.inputs()));
      return Interpreter(compiled(interpreter.inputs()), mode.device).results(program);
    });
  };
  try {
    if (program.warmup) run_on(*program.warmup);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the format drops a warm-up's errors with its results.
  }
  ProgramResults results = run_on(program.inputs);
  results.traces = compiled.traces();
  return results;
}

}  // namespace shunt
