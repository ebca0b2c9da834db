// All that a training run needs to continue bit for bit, in one safetensors file.
//
//   save_checkpoint("run.safetensors", {numbered("model", weights), optimizer.state()}, {{"epoch", "3"}});
#pragma once

#include <shunt/graph/models/safetensors.h>

namespace shunt {

// The file also has the position in the stream of random numbers.
void save_checkpoint(const std::filesystem::path& path, const std::vector<NamedTensors>& parts,
                     const Metadata& metadata = {});
// Copies into those tensors, restores that position, and gives the metadata. If it throws, it has changed nothing.
Metadata load_checkpoint(const std::filesystem::path& path, const std::vector<NamedTensors>& parts);

}  // namespace shunt
