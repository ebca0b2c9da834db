#include <shunt/graph/models/checkpoint.h>
#include <shunt/ops/core/random.h>

namespace shunt {
namespace {

constexpr const char* kRandom = "shunt.random";

NamedTensors joined(const std::vector<NamedTensors>& parts, const Tensor& random) {
  NamedTensors all{{kRandom, random}};
  for (const NamedTensors& part : parts) {
    for (const auto& [name, tensor] : part) {
      if (!all.emplace(name, tensor).second) fail("two tensors of a checkpoint are named '{}'", name);
    }
  }
  return all;
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const std::vector<NamedTensors>& parts,
                     const Metadata& metadata) {
  const RandomPosition position = random_position();
  save_safetensors(path, joined(parts, tensor({position.seed, position.draw})), metadata);
}

Metadata load_checkpoint(const std::filesystem::path& path, const std::vector<NamedTensors>& parts) {
  Metadata metadata;
  const NamedTensors saved = load_safetensors(path, &metadata);
  const Tensor random = tensor({0, 0});
  with_context(path.string(), [&] { copy_by_name(joined(parts, random), saved); });
  set_random_position({random[0].item<int64_t>(), random[1].item<int64_t>()});
  return metadata;
}

}  // namespace shunt
