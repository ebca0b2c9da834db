#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <unordered_map>

#include <nlohmann/json.hpp>

#include <shunt/ops/autograd/grad_mode.h>

#include "commands.h"

namespace shunt::tools {
namespace {

using Json = nlohmann::json;

// With no more digits than the dtype has.
Json describe(const Scalar& number, ScalarType dtype) {
  if (!number.is_floating()) return number.to<int64_t>();
  auto real = number.to<double>();
  if (!std::isfinite(real)) return std::isnan(real) ? "nan" : to_string(real);
  if (dtype != kDouble) {
    std::array<char, 32> text{};
    std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), static_cast<float>(real)).ptr, real);
  }
  return real;
}

Json describe(const Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  const NoGradGuard no_grad;
  if (tensor.is_nested()) {
    Json components = Json::array();
    for (const Tensor& component : (tensor.is_meta() ? tensor : tensor.cpu()).unbind())
      components.push_back(describe(component));
    return {{"nested", components}};
  }
  Json described{{"dtype", to_string(tensor.dtype())}, {"size", tensor.sizes().vec()}};
  if (tensor.is_meta()) return described;
  const Tensor host = tensor.cpu().contiguous();
  const auto* element = static_cast<const std::byte*>(host.data_ptr());
  Json& data = described["data"] = Json::array();
  for (int64_t i = 0; i < host.numel(); ++i, element += host.element_size())
    data.push_back(describe(Scalar::load(element, host.dtype()), host.dtype()));
  return described;
}

Json describe(const ProgramResults& results, bool with_gradients) {
  Json described{{"outputs", Json::object()}};
  std::unordered_map<const Storage*, std::size_t> storages;
  for (const auto& [name, value] : results.outputs) {
    Json& output = described["outputs"][name];
    if (!value.is_tensor()) {
      const auto number = value.to<Scalar>();
      output = {{"value", number.is_bool() ? Json(number.to<bool>()) : describe(number, kDouble)}};
    } else if (const auto& tensor = value.to<Tensor>(); tensor.defined()) {
      output = describe(tensor);
      if (!tensor.is_nested()) output["stride"] = tensor.strides().vec();
      output["storage"] = storages.emplace(tensor.storage(), storages.size()).first->second;
      output["view"] = tensor.is_view();
    }
  }
  if (with_gradients) described["grads"] = Json::object();
  for (const auto& [name, gradient] : results.gradients) described["grads"][name] = describe(gradient);
  return described;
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
  std::cout << line.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  if (!std::cout) fail("cannot write the results");
  return !line.contains("error");
}

}  // namespace

int run_programs(const std::string& path, const RunMode& mode) {
  std::ifstream file;
  if (path != "-") {
    file.open(path, std::ios::binary);
    if (!file || std::filesystem::is_directory(path)) fail("cannot read the file '{}'", path);
  }
  std::istream& input = path == "-" ? std::cin : file;
  if (path.ends_with(".json")) return run_one(std::string(std::istreambuf_iterator<char>(input), {}), mode) ? 0 : 1;
  bool succeeded = true;
  for (std::string line; std::getline(input, line);) {
    const std::size_t start = line.find_first_not_of(" \t\r", line.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    if (start != std::string::npos && line.compare(start, 2, "//") != 0) succeeded = run_one(line, mode) && succeeded;
  }
  return succeeded ? 0 : 1;
}

}  // namespace shunt::tools
