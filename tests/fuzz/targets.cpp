#include "targets.h"

#include <shunt/graph/interpreter.h>
#include <shunt/graph/models/model.h>
#include <shunt/graph/models/safetensors.h>
#include <shunt/graph/print.h>
#include <shunt/ops/check/compare.h>
#include <shunt/shunt.h>

#include "../../codegen/emitters.h"
#include "../../codegen/reader.h"
#include "../../tools/replay.h"
#include "../graph/exporter.h"
#include "../shell.h"
#include "../stress/allocations.h"

namespace shunt::fuzz {
namespace {

using Inputs = std::vector<std::string>;
using Json = nlohmann::json;

const Scratch& scratch() {
  static const Scratch folder;
  return folder;
}

std::string saved_as(const std::string& name, const std::string& bytes) {
  scratch().write(name, bytes);
  return scratch().path() / name;
}

std::pair<std::string, std::string> first_line_and_rest(const std::string& input) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  return {input.substr(0, end), input.substr(std::min(end + 1, input.size()))};
}

// A signature, and on the next line a sample.
void read_signature(const std::string& input) {
  const auto [signature, sample] = first_line_and_rest(input);
  const Schema schema = parse_schema(signature);
  const std::string printed = to_string(schema);
  try {
    if (to_string(parse_schema(printed)) != printed) fail("it reads back as another");
  } catch (const Error& error) {
    throw std::logic_error(format("{}: {}", printed, error.what()));
  }
  const Operator with_defaults(schema);
  parse_sample(schema, sample);
}

Inputs signatures() {
  Inputs all;
  for (const Operator* op : Operator::all()) {
    for (const std::string& sample : op->traits().samples) all.push_back(format("{}\n{}", op->schema(), sample));
  }
  return all;
}

void read_records(const std::string& input) {
  const codegen::Model model = codegen::read_model({saved_as("mine.yaml", input)}, {"CPU"});
  codegen::Output output(scratch().path());
  codegen::emit_headers(model, "mine", output);
  codegen::emit_definitions(model, "mine", output);
  codegen::emit_backend(model, "mine", "CPU", output);
  codegen::emit_reference(model, "mine", output);
}

Inputs records() {
  Inputs all;
  for (const auto& file : std::filesystem::directory_iterator(SHUNT_SOURCE_FOLDER "/ops/schema")) {
    const std::string text = scratch().read(file.path());
    for (std::size_t at = text.find("- func:"); at != std::string::npos; at = text.find("- func:", at + 1)) {
      all.push_back(format("namespace: {}\nincludes: [mine.h]\noperators:\n{}", all.size() % 2 == 0 ? "shunt" : "mine",
                           text.substr(at, text.find("\n\n", at) - at)));
    }
  }
  return all;
}

// Its length picks the mode.
void read_program(const std::string& input) {
  const auto print = [](const Capture& capture) {
    to_dot(capture.forward), to_program(capture.forward, capture.inputs);
  };
  const std::array<RunMode, 6> modes{{{},
                                      {.device = kMeta},
                                      {.device = kLazy},
                                      {.functionalize = Remove::Mutations},
                                      {.functionalize = Remove::MutationsAndViews},
                                      {.compile = true, .inspect = print}}};
  std::string name;
  const Program program = parse_program(input, name);
  for (const RunMode& mode : {modes[input.size() % modes.size()], modes[0]}) {
    for (const auto& [output, value] : run_program(program, mode).outputs) {
      if (value.is_tensor() && value.to<Tensor>().defined() && mode.device == kLazy) value.to<Tensor>().cpu();
    }
  }
}

Inputs programs() {
  Inputs all;
  for (const Operator* op : Operator::all()) {
    if (op->traits().samples.empty()) continue;
    for (const Trial& trial : trials_of(*op)) {
      if (trial.differentiates || trial.variant == "as it is") all.push_back(tools::replay_of(trial));
    }
  }
  return all;
}

// A file, or a line of JSON and then the data, to which this adds the header's length.
void read_safetensors(const std::string& input) {
  const auto [header, data] = first_line_and_rest(input);
  const std::uint64_t length = header.size();
  const std::string whole = std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header + data;
  Metadata metadata;
  for (const auto& [name, tensor] :
       load_safetensors(saved_as("file", input.starts_with('{') ? whole : input), &metadata))
    tensor.clone();
}

Inputs safetensors() {
  save_safetensors(scratch().path() / "file", {{"a", ones({2, 3})}, {"b", ones({0}, kHalf)}, {"c", ones({}, kBool)}});
  return {scratch().read("file"), R"({"__metadata__":{"k":"v"},"a":{"dtype":"I16","shape":[2,2],"data_offsets":[0,8]},)"
                                  R"("b":{"dtype":"F32","shape":[],"data_offsets":[8,12]}})"
                                  "\n0123456789ab"};
}

// An archive, or its files in JSON: checksums would stop nearly every change to those.
void read_model(const std::string& input) {
  const std::string path = saved_as("model.pt2", input);
  if (const Json files = Json::parse(input, nullptr, false); files.is_object()) {
    Exporter exporter;
    exporter.documents.clear();
    for (const auto& [name, file] : files.items())
      exporter.files[name] = file.is_string() ? file.get<std::string>() : file.dump();
    std::filesystem::remove(path);
    exporter.save(path);
  }
  const Model model(path);
  model(std::vector(model.input_names().size(), ones({2, 3})));
}

Inputs models() {
  constexpr auto T = Exporter::tensor;
  Exporter model;
  model.state("parameter", "weight", zeros({3, 4}).t(), "weight_0");
  model.state("buffer", "calls", zeros({}), "weight_1");
  model.state("tensor_constant", "shift", zeros({4}), "tensor_0");
  model.input("x", {-1, 3});
  model.call("sym_size.int", {{"self", T("x")}, {"dim", {{"as_int", 0}}}}, {Exporter::size("n")});
  model.call("_operator.mul", {{"a", Exporter::size("n")}, {"b", {{"as_int", 4}}}}, {Exporter::size("count")});
  model.call("linear.default", {{"input", T("x")}, {"weight", T("weight")}, {"bias", T("shift")}}, {T("hidden")});
  model.call("mul_.Tensor", {{"self", T("hidden")}, {"other", {{"as_float", 0.5}}}}, {T("half")});
  model.call("view.default", {{"self", T("half")}, {"size", {{"as_sym_ints", {{{"as_name", "count"}}}}}}}, {T("flat")});
  const Json pieces{{"as_tensors", {{{"name", "left"}}, {{"name", "right"}}}}};
  model.call("chunk.default", {{"self", T("flat")}, {"chunks", {{"as_int", 2}}}}, {pieces});
  model.call("cat.default", {{"tensors", pieces}}, {T("joined")});
  model.call("add.Tensor", {{"self", T("calls")}, {"other", {{"as_int", 1}}}}, {T("more")});
  model.output("more", "calls");
  model.output("joined");
  model.save(scratch().path() / "model.pt2");
  Json files = model.documents;
  files.update(Json(model.files));
  return {scratch().read("model.pt2"), files.dump()};
}

// A few bytes can rightly ask for years of work, through `expand`.
Layer modest_layer() {
  static const auto* const layer = [] {
    const auto* made = new UserLayer("Modest", LayerPlace::BeneathFunctionalize);
    register_fallback(*made, [](Call call, Arguments arguments, Results results) {
      for (const Tensor& tensor : tensors_of(arguments)) {
        if (tensor.numel() > 4096) unsupported("the tensor is too large to fuzz");
      }
      call.redispatch(arguments, results);
    }).keep();
    return made;
  }();
  return layer->layer();
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{{"signatures", {read_signature, signatures}},
                                                 {"records", {read_records, records}},
                                                 {"programs", {read_program, programs}},
                                                 {"safetensors", {read_safetensors, safetensors}},
                                                 {"models", {read_model, models}}};
  return all;
}

bool try_input(const Target& target, const std::string& input) {
  const IncludeGuard modest(modest_layer());
  allocations::largest = 1 << 20;
  bool taken = false;
  try {
    target.read(input);
    taken = true;
  } catch (const Error&) {           // NOLINT(bugprone-empty-catch)
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
  allocations::largest = SIZE_MAX;
  return taken;
}

}  // namespace shunt::fuzz
