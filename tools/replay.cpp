#include "replay.h"

#include <shunt/graph/json_writer.h>
#include <shunt/graph/program.h>
#include <shunt/ops/check/compare.h>
#include <shunt/ops/check/samples.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::tools {
namespace {

using Json = nlohmann::json;

// With its strides and offset.
Json input_json(const Tensor& tensor) {
  Json input = tensor_json(window_on(tensor, whole_storage(*tensor.storage(), tensor.dtype())));
  input.update(
      {{"size", tensor.sizes().vec()}, {"stride", tensor.strides().vec()}, {"offset", tensor.storage_offset()}});
  if (tensor.requires_grad()) input["requires_grad"] = true;
  return input;
}

// What the CPU gives, with lists flattened. Nothing if it refuses.
Values flat_results(const Operator& op, const Values& arguments) try {
  return flattened(op(changed(arguments, [](const Tensor& tensor) { return tensor.clone(); })));
} catch (const Error&) {
  return {};
}

}  // namespace

std::string replay_of(const Trial& trial) {
  const Schema& schema = trial.op->schema();
  const Values arguments = trial.arguments(kCPU);
  Json program{{"version", kProgramVersion},
               {"name", to_string(trial)},
               {"inputs", Json::object()},
               {"steps", Json::array()},
               {"outputs", Json::array()}};
  Json call{{"op", trial.op->name()}, {"args", Json::object()}, {"out", Json::array()}};
  const std::vector<Tensor> tensors = tensors_of(arguments);
  std::size_t next = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = schema.arguments[i];
    if (!is_spelled(parameter)) continue;
    call["args"][parameter.name] = argument_json(arguments[i], [&] {
      const Tensor& tensor = tensors[next];
      std::string name = format("{}{}", parameter.name, next++);
      program["inputs"][name] = input_json(tensor);
      if (tensor.requires_grad()) program["backward"]["to"].push_back(name);
      if (!parameter.type.written) return "%" + name;
      // A leaf cannot be written to.
      if (tensor.requires_grad()) {
        program["steps"].push_back({{"op", "clone"}, {"args", {{"self", "%" + name}}}, {"out", {name + "_copy"}}});
        name += "_copy";
      }
      program["outputs"].push_back(name);
      return "%" + name;
    });
  }
  if (program.contains("backward")) program["backward"]["from"] = Json::object();
  for (const Value& result : flat_results(*trial.op, arguments)) {
    const std::string name = format("result{}", call["out"].size());
    call["out"].push_back(name);
    program["outputs"].push_back(name);
    if (!result.is_tensor() || !result.to<Tensor>().requires_grad()) continue;
    program["inputs"][name + "_gradient"] = tensor_json(cotangent_for(result.to<Tensor>()));
    program["backward"]["from"][name] = name + "_gradient";
  }
  program["steps"].push_back(call);
  return program.dump() + '\n';
}

}  // namespace shunt::tools
