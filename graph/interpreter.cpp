#include <algorithm>
#include <unordered_map>

#include <shunt/graph/interpreter.h>
#include <shunt/graph/models/named_tensors.h>
#include <shunt/ops/autograd/engine.h>
#include <shunt/ops/autograd/grad_mode.h>

namespace shunt {
namespace {

class Interpreter {
 public:
  Interpreter(const Program::Inputs& inputs, Device device) : device_(device) {
    NamedTensors on_host;
    for (const auto& [name, input] : inputs) on_host[name] = input.tensor;
    for (const auto& [name, moved] : moved_to(device, on_host))
      values_[name] = moved.requires_grad_(inputs.at(name).requires_grad);
  }

  Interpreter(const NamedTensors& tensors, Device device) : device_(device), values_(tensors.begin(), tensors.end()) {}

  NamedTensors inputs() const {
    NamedTensors all;
    for (const auto& [name, input] : values_) all[name] = input.to<Tensor>();
    return all;
  }

  // All that `results` will look at.
  NamedTensors wanted_by(const Program& program) const {
    NamedTensors wanted;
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
    const Values flat = flattened((*step.op)(arguments));
    if (flat.size() < step.results.size())
      fail("{} gave {} results, but 'out' names {}", step.op->name(), flat.size(), step.results.size());
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      if (!step.results[i].empty()) values_[step.results[i]] = flat[i];
    }
  }

  NamedTensors pull(TensorList results, TensorList cotangents, const std::vector<std::string>& to,
                    bool create_graph) const {
    const std::vector<Tensor> found =
        autograd::grad(results, tensors(to), cotangents, std::nullopt, create_graph, true);
    NamedTensors gradients;
    for (std::size_t i = 0; i < to.size(); ++i) gradients[to[i]] = found[i];
    return gradients;
  }

  NamedTensors differentiate(const Program::Backward& request) const {
    std::vector<Tensor> results;
    std::vector<Tensor> cotangents;
    for (const auto& [result, cotangent] : request.from) {
      results.push_back(tensor(result));
      cotangents.push_back(tensor(cotangent));
    }
    NamedTensors first = pull(results, cotangents, request.to, !request.second.empty());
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
  const auto compiled = compile([&](const NamedTensors& inputs) {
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
