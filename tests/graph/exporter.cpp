#include "exporter.h"

#include <zip.h>

namespace shunt {
namespace {

using Json = Exporter::Json;

constexpr int kFloatNumber = 7;

Json sizes_json(IntArrayRef sizes) {
  Json all = Json::array();
  for (const int64_t size : sizes)
    all.push_back(size < 0 ? Json{{"as_expr", {{"expr_str", "Symbol('batch', integer=True)"}}}}
                           : Json{{"as_int", size}});
  return all;
}

}  // namespace

Json Exporter::node(const std::string& target, const Named& arguments, const std::vector<Json>& results) {
  Json inputs = Json::array();
  for (const auto& [name, argument] : arguments) inputs.push_back({{"name", name}, {"arg", argument}});
  const bool is_whole = target.starts_with("torch.") || target.starts_with("_operator.");
  return {{"target", is_whole ? target : "torch.ops.aten." + target}, {"inputs", inputs}, {"outputs", results}};
}

Exporter::Exporter() : files{{"archive_format", "pt2"}, {"byteorder", "little"}} {
  documents["models/model.json"] = Json::parse(R"({"schema_version": {"major": 8, "minor": 20},
    "range_constraints": {"batch": {"min_val": 2, "max_val": 8}},
    "graph_module": {"graph": {"nodes": [], "outputs": []}, "signature": {"input_specs": [], "output_specs": []}}})");
  for (const char* kind : {"weights", "constants"})
    documents[format("data/{0}/model_{0}_config.json", kind)]["config"] = Json::object();
}

void Exporter::input(const std::string& name, IntArrayRef sizes) {
  module()["signature"]["input_specs"].push_back({{"user_input", {{"arg", tensor(name)}}}});
  module()["graph"]["tensor_values"][name] = {{"dtype", kFloatNumber}, {"sizes", sizes_json(sizes)}};
}

void Exporter::state(const std::string& kind, const std::string& name, const Tensor& value, const std::string& file) {
  module()["signature"]["input_specs"].push_back({{kind, {{"arg", {{"name", name}}}, {kind + "_name", name}}}});
  const char* folder = kind == "tensor_constant" ? "constants" : "weights";
  files[format("data/{}/{}", folder, file)].assign(reinterpret_cast<const char*>(value.storage()->data()),
                                                   value.storage()->nbytes());
  const Json meta{{"dtype", kFloatNumber},
                  {"sizes", sizes_json(value.sizes())},
                  {"strides", sizes_json(value.strides())},
                  {"storage_offset", {{"as_int", value.storage_offset()}}},
                  {"requires_grad", kind == "parameter"}};
  documents[format("data/{0}/model_{0}_config.json", folder)]["config"][name] = {
      {"path_name", file}, {"is_param", kind == "parameter"}, {"use_pickle", false}, {"tensor_meta", meta}};
}

void Exporter::call(const std::string& target, const Named& arguments, const std::vector<Json>& results) {
  module()["graph"]["nodes"].push_back(node(target, arguments, results));
}

void Exporter::output(const std::string& name, const std::string& written_buffer) {
  module()["graph"]["outputs"].push_back(tensor(name));
  module()["signature"]["output_specs"].push_back(written_buffer.empty()
                                                      ? Json{{"user_output", {{"arg", tensor(name)}}}}
                                                      : Json{{"buffer_mutation", {{"buffer_name", written_buffer}}}});
}

void Exporter::save(const std::filesystem::path& path) const {
  std::map<std::string, std::string> all = files;
  for (const auto& [name, document] : documents) all[name] = document.dump();
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : all) {
    const auto index =
        zip_file_add(archive, ("root/" + name).c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, index, name == "padding" ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 1);
  }
  if (zip_close(archive) != 0) fail("cannot write {}", path.string());
}

}  // namespace shunt
