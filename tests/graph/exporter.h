// Writes archives as `torch.export.save` does, so that the tests need no PyTorch.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <shunt/ops/core/tensor.h>

namespace shunt {

class Exporter {
 public:
  using Json = nlohmann::json;
  using Named = std::vector<std::pair<std::string, Json>>;

  static Json tensor(const std::string& name) { return {{"as_tensor", {{"name", name}}}}; }
  static Json size(const std::string& name) { return {{"as_sym_int", {{"as_name", name}}}}; }
  // A target without "torch." or "_operator." is one of ATen's.
  static Json node(const std::string& target, const Named& arguments, const std::vector<Json>& results);

  Exporter();

  // Of float32. A size of -1 is the symbol `batch`, which is at most 8.
  void input(const std::string& name, IntArrayRef sizes);
  // `kind` is "parameter", "buffer" or "tensor_constant". Those with the same `file` are tied.
  void state(const std::string& kind, const std::string& name, const Tensor& value, const std::string& file);
  void call(const std::string& target, const Named& arguments, const std::vector<Json>& results);
  void output(const std::string& name, const std::string& written_buffer = "");
  void save(const std::filesystem::path& path) const;

  std::map<std::string, Json> documents;
  std::map<std::string, std::string> files;

 private:
  Json& module() { return documents["models/model.json"]["graph_module"]; }
};

}  // namespace shunt
