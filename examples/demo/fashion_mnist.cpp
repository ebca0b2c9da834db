#include "fashion_mnist.h"

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include <zlib.h>

namespace {

using shunt::Tensor;

// An IDX file of bytes: two zeros, the type 8, the rank, the sizes as big-endian 32-bit numbers, and the elements.
Tensor read_idx(std::filesystem::path path, std::uint8_t rank) {
  if (!std::filesystem::exists(path)) path += ".gz";
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) shunt::fail("cannot open {}; install dataset-fashion-mnist, or pass --data DIR", path.string());
  std::vector<std::uint8_t> bytes;
  std::array<std::uint8_t, 1 << 16> chunk{};
  int count = 0;
  while ((count = gzread(file.get(), chunk.data(), chunk.size())) > 0)
    bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + count);

  const std::size_t header = 4 + (4 * std::size_t{rank});
  if (count < 0 || bytes.size() < header || bytes[0] != 0 || bytes[1] != 0 || bytes[2] != 8 || bytes[3] != rank) {
    shunt::fail("{} is damaged, or no IDX file of bytes with {} dimensions", path.string(), rank);
  }
  std::vector<std::int64_t> sizes(rank);
  for (std::size_t i = 4; i < header; ++i) sizes[(i / 4) - 1] = (sizes[(i / 4) - 1] << 8) | bytes[i];
  const Tensor elements = shunt::tensor(bytes).slice(0, static_cast<std::int64_t>(header));
  if (elements.numel() != shunt::checked_numel(sizes))
    shunt::fail("{} should hold {} bytes, but has {}", path.string(), sizes, elements.numel());
  return elements.view(sizes);
}

}  // namespace

Pictures load_pictures(const std::filesystem::path& folder, const std::string& part) {
  constexpr double kMean = 73;
  constexpr double kDeviation = 90;
  const Tensor pixels = read_idx(folder / (part + "-images-idx3-ubyte"), 3).flatten(1).to(shunt::kFloat);
  const Tensor labels = read_idx(folder / (part + "-labels-idx1-ubyte"), 1).to(shunt::kLong);
  if (pixels.size(0) != labels.size(0) || pixels.numel() == 0) {
    shunt::fail("the '{}' files have {} pictures and {} labels", part, pixels.size(0), labels.size(0));
  }
  return {pixels.sub_(kMean).div_(kDeviation), labels};
}
