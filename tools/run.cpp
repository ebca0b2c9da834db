#include <filesystem>
#include <fstream>
#include <iostream>
#include <unordered_map>

#include <shunt/graph/files.h>
#include <shunt/graph/json_writer.h>
#include <shunt/graph/models/model.h>
#include <shunt/graph/models/safetensors.h>
#include <shunt/graph/print.h>
#include <shunt/ops/autograd/grad_mode.h>

#include "commands.h"

namespace shunt::tools {
namespace {

using Json = nlohmann::json;

Json describe(const ProgramResults& results, bool with_gradients) {
  Json described{{"outputs", Json::object()}};
  std::unordered_map<const Storage*, std::size_t> storages;
  for (const auto& [name, value] : results.outputs) {
    Json& output = described["outputs"][name];
    if (!value.is_tensor()) {
      output = {{"value", number_json(value.to<Scalar>())}};
    } else if (const auto& tensor = value.to<Tensor>(); tensor.defined()) {
      output = tensor_json(tensor);
      if (!tensor.is_nested()) output["stride"] = tensor.strides().vec();
      output["storage"] = storages.emplace(tensor.storage(), storages.size()).first->second;
      output["view"] = tensor.is_view();
    }
  }
  if (with_gradients) described["grads"] = Json::object();
  for (const auto& [name, gradient] : results.gradients) described["grads"][name] = tensor_json(gradient);
  if (results.traces > 0) described["traces"] = results.traces;
  return described;
}

void print_line(const Json& line) {
  std::cout << line.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  if (!std::cout) fail("cannot write the results");
}

// Prints one line, and tells whether the program succeeded.
bool run_one(std::string_view text, const RunMode& mode) {
  std::string name;
  Json line;
  try {
    const Program program = parse_program(text, name);
    line = describe(run_program(program, mode), program.backward.has_value());
  } catch (const std::exception& problem) {
    const auto* error = dynamic_cast<const Error*>(&problem);
    const bool lacking = error != nullptr && error->kind() == ErrorKind::Unsupported;
    line["error"] = {{"kind", lacking ? "unsupported" : "invalid"}, {"message", problem.what()}};
  }
  line["name"] = name;
  print_line(line);
  return !line.contains("error");
}

// Up to `end` or the end of the file.
std::string read_program(std::streambuf& input, int end) {
  std::string text;
  for (int letter = input.sbumpc(); letter != end && letter != EOF; letter = input.sbumpc()) {
    if (text.size() == kLongestProgram) fail("a program may have up to {} MiB", kLongestProgram >> 20);
    text += static_cast<char>(letter);
  }
  return text;
}

}  // namespace

void write_graphs(const Capture& capture, const std::string& dot_path, const std::string& program_path) {
  if (!program_path.empty()) write_file(program_path, to_program(capture.forward, capture.inputs));
  if (dot_path.empty()) return;
  write_file(dot_path,
             to_dot(capture.forward, "forward") + (capture.backward ? to_dot(*capture.backward, "backward") : ""));
}

int run_model(const std::string& path, const std::string& inputs, const std::string& outputs, const RunMode& mode) {
  const NamedTensors given = inputs.empty() ? NamedTensors() : moved_to(mode.device, load_safetensors(inputs));
  const Model model = Model(path).to(mode.device);
  const NoGradGuard no_grad;
  const NamedTensors results = synchronized(mode.device, [&] {
    std::optional<FunctionalizeGuard> guard;
    if (mode.functionalize) guard.emplace(*mode.functionalize);
    if (!mode.compile) return model(given);
    const auto compiled = compile(model);
    if (mode.inspect) mode.inspect(compiled.capture(given));
    return compiled(given);
  });
  if (!outputs.empty()) {
    save_safetensors(outputs, results);
    return 0;
  }
  ProgramResults printed;
  printed.outputs.insert(results.begin(), results.end());
  print_line(describe(printed, false));
  return 0;
}

int run_programs(const std::string& path, const RunMode& mode) {
  std::ifstream file;
  if (path != "-") {
    file.open(path, std::ios::binary);
    if (!file || std::filesystem::is_directory(path)) fail("cannot read the file '{}'", path);
  }
  std::streambuf& input = path == "-" ? *std::cin.rdbuf() : *file.rdbuf();
  if (path.ends_with(".json")) return run_one(read_program(input, EOF), mode) ? 0 : 1;
  bool succeeded = true;
  while (input.sgetc() != EOF) {
    const std::string line = read_program(input, '\n');
    const std::size_t start = line.find_first_not_of(" \t\r", line.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    if (start != std::string::npos && line.compare(start, 2, "//") != 0) succeeded = run_one(line, mode) && succeeded;
  }
  return succeeded ? 0 : 1;
}

}  // namespace shunt::tools
