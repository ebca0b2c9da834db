// Files in the safetensors format.
#pragma once

#include <filesystem>

#include <shunt/graph/models/named_tensors.h>

namespace shunt {

using Metadata = std::map<std::string, std::string>;

// The tensors lie on a private mapping of the file: pages are read when first used, and writes do not reach the file.
// While they live, the file may be replaced, as `save_safetensors` does, but not changed in place.
NamedTensors load_safetensors(const std::filesystem::path& path, Metadata* metadata = nullptr);

// From any device and with any strides. The new file takes the place of an older one only once it is whole.
void save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors, const Metadata& metadata = {});

}  // namespace shunt
