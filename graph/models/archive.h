// The zip file that `torch.export.save` writes: JSON, and raw weights. Internal.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include <shunt/graph/json_reader.h>
#include <shunt/graph/models/named_tensors.h>

struct zip;

namespace shunt::exported {

class Archive {
 public:
  explicit Archive(const std::filesystem::path& path);

  nlohmann::json program() const;
  // Parameters, buffers and constants. Tied weights are one tensor.
  NamedTensors state() const;

 private:
  bool has(const std::string& name) const;
  // As a vector of bytes.
  Tensor read(const std::string& name) const;
  std::string read_text(const std::string& name) const;
  void add_tensors(NamedTensors& state, const std::string& kind) const;

  std::shared_ptr<zip> zip_;
  std::string root_;
  std::string model_;
};

// From the format's own numbers.
ScalarType read_dtype(const JsonReader& json);

}  // namespace shunt::exported
