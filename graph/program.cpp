#include <cmath>
#include <memory>

#include <nlohmann/json.hpp>

#include <shunt/graph/json_reader.h>
#include <shunt/graph/program.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/functionalize/functional_form.h>
#include <shunt/ops/nested/nested.h>
#include <shunt/ops/records/view.h>

namespace shunt {
namespace {

ScalarType read_dtype(const JsonReader& json) {
  if (const auto dtype = parse_scalar_type(json.string())) return *dtype;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < kScalarTypes; ++i) names.push_back(to_string(static_cast<ScalarType>(i)));
  json.refuse(format("there is no dtype '{}' among {}", json.string(), join(names)));
}

Tensor read_window(const JsonReader& json, const Tensor& storage) {
  const Dims sizes = json["size"].integers();
  const auto stride = json.find("stride");
  const Dims strides = stride ? stride->integers() : Geometry::contiguous(sizes).strides;
  const auto offset_field = json.find("offset");
  const int64_t offset = offset_field ? offset_field->integer() : 0;
  return json.here(
      [&] { return window_on(storage, window_inside(*storage.storage(), sizes, strides, offset, storage.dtype())); });
}

Tensor read_tensor(const JsonReader& json) {
  if (const auto components = json.find("nested")) {
    json.allow_only({"nested", "requires_grad"});
    std::vector<Tensor> each;
    for (const JsonReader& component : components->items()) {
      component.allow_only({"dtype", "size", "data", "stride", "offset"});
      each.push_back(read_tensor(component));
    }
    return components->here([&] { return nested_tensor(each); });
  }
  json.allow_only({"dtype", "size", "data", "stride", "offset", "requires_grad"});
  const ScalarType dtype = read_dtype(json["dtype"]);
  const std::vector<Scalar> numbers = json["data"].numbers();
  const Tensor storage = allocate({Geometry::contiguous(std::ssize(numbers)), dtype}, kCPU);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i].store(storage.raw_data() + (i * element_size(dtype)), dtype);
    const Scalar stored = Scalar::load(storage.raw_data() + (i * element_size(dtype)), dtype);
    if (!is_floating(dtype) && !stored.equals(numbers[i].to<double>()))
      json["data"].refuse(format("{} cannot hold {}", dtype, numbers[i]));
  }
  Tensor tensor = read_window(json, storage);
  if (!json.find("stride") && !json.find("offset") && tensor.numel() != storage.numel()) {
    json.refuse(
        format("the sizes {} have {} elements, but the data has {}", tensor.sizes(), tensor.numel(), storage.numel()));
  }
  return tensor;
}

Program::Inputs read_inputs(const JsonReader& json) {
  Program::Inputs inputs;
  for (const auto& [name, input] : json.members()) {
    if (input.find("alias")) continue;
    const auto requires_grad = input.find("requires_grad");
    inputs[name] = {read_tensor(input), requires_grad && requires_grad->boolean()};
  }
  for (const auto& [name, input] : json.members()) {
    const auto alias = input.find("alias");
    if (!alias) continue;
    input.allow_only({"alias", "size", "stride", "offset"});
    const auto owner = inputs.find(alias->string());
    if (owner == inputs.end() || owner->second.tensor.is_nested())
      alias->refuse(format("there is no dense input '{}' with data of its own", alias->string()));
    inputs[name] = {read_window(input, owner->second.tensor)};
  }
  return inputs;
}

std::string read_reference(const JsonReader& json) {
  const std::string text = json.string();
  if (text.size() < 2 || text[0] != '%') json.refuse(format("expected a tensor such as \"%x\", but got \"{}\"", text));
  return text.substr(1);
}

double read_float(const JsonReader& json) { return json.number().to<double>(); }

template <class T>
Value read_list(const JsonReader& json, int length, T (*read_item)(const JsonReader&)) {
  const std::vector<JsonReader> items = json.is_list() || length == 0 ? json.items() : std::vector(length, json);
  const auto values = std::make_unique<T[]>(items.size());  // T may be bool.
  std::ranges::transform(items, values.get(), read_item);
  return ArrayRef<T>(values.get(), items.size());
}

Value read_constant(const JsonReader& json, const Parameter& parameter) {
  const bool list = parameter.type.list;
  const auto integer = +[](const JsonReader& item) { return item.integer(); };
  const auto boolean = +[](const JsonReader& item) { return item.boolean(); };
  switch (parameter.type.base) {
    case BaseType::Int: return list ? read_list(json, parameter.length, integer) : json.integer();
    case BaseType::Float: return list ? read_list(json, parameter.length, read_float) : read_float(json);
    case BaseType::Bool: return list ? read_list(json, parameter.length, boolean) : json.boolean();
    case BaseType::Scalar: return json.number();
    case BaseType::String: return std::string_view(json.string());
    case BaseType::ScalarType: return read_dtype(json);
    case BaseType::MemoryFormat:
      if (const auto layout = parse_memory_format(json.string())) return *layout;
      json.refuse(format("there is no memory format '{}' among {}", json.string(), join(kMemoryFormatNames)));
    default: json.refuse("a program names no device or layout: its tensors go to the backend that it runs on");
  }
}

Program::Argument read_argument(const JsonReader& json, const Parameter& parameter) {
  if (json.is_null() && parameter.type.optional) return {};
  if (!parameter.type.is_tensor()) return {read_constant(json, parameter)};
  std::vector<std::string> names;
  for (const JsonReader& item : parameter.type.list ? json.items() : std::vector{json}) {
    names.push_back(item.is_null() && parameter.type.optional_items ? "" : read_reference(item));
  }
  return {{}, std::move(names)};
}

Program::Step read_step(const JsonReader& json) {
  json.allow_only({"op", "args", "out", "no_grad"});
  const std::string name = json["op"].string();
  Program::Step step{json.here([&] { return &functionalization::find_with_functional_forms(name); })};
  const Schema& schema = step.op->schema();
  const JsonReader arguments = json["args"];
  for (const auto& member : arguments.members()) arguments.here([&] { return schema.argument_index(member.first); });
  for (std::size_t i = 0; i < schema.arguments.size(); ++i) {
    const auto given = arguments.find(schema.arguments[i].name);
    if (given) {
      step.arguments.push_back(read_argument(*given, schema.arguments[i]));
    } else if (schema.arguments[i].type.base == BaseType::Device) {
      step.arguments.emplace_back();
    } else {
      step.arguments.push_back({arguments.here([&] { return step.op->default_value(i); })});
    }
  }
  if (const auto results = json.find("out")) {
    for (const JsonReader& result : results->items()) step.results.push_back(result.is_null() ? "" : result.string());
  }
  const auto no_grad = json.find("no_grad");
  step.no_grad = no_grad && no_grad->boolean();
  return step;
}

std::vector<std::string> read_names(const JsonReader& json) {
  std::vector<std::string> names;
  for (const JsonReader& item : json.items()) names.push_back(item.string());
  return names;
}

Program::Cotangents read_cotangents(const JsonReader& json) {
  Program::Cotangents cotangents;
  for (const auto& [result, cotangent] : json.members()) cotangents[result] = cotangent.string();
  return cotangents;
}

}  // namespace

Program parse_program(std::string_view json, std::string& name) {
  const nlohmann::json document = parse_json(json, "the program");
  const JsonReader root(document);
  if (const auto named = root.find("name")) name = named->string();
  if (const auto version = root.find("version"); version && version->integer() != kProgramVersion) {
    version->refuse(format("this shunt reads programs of version {}, and not {}", kProgramVersion, version->integer()),
                    ErrorKind::Unsupported);
  }
  root.allow_only({"version", "name", "inputs", "steps", "outputs", "backward", "warmup"});
  Program program{read_inputs(root["inputs"])};
  if (const auto warmup = root.find("warmup")) program.warmup = read_inputs(*warmup);
  for (const JsonReader& step : root["steps"].items()) program.steps.push_back(read_step(step));
  program.outputs = read_names(root["outputs"]);
  if (const auto backward = root.find("backward")) {
    backward->allow_only({"from", "to", "second"});
    const auto second = backward->find("second");
    program.backward = {read_cotangents((*backward)["from"]), read_names((*backward)["to"]),
                        second ? read_cotangents(*second) : Program::Cotangents()};
  }
  return program;
}

}  // namespace shunt
