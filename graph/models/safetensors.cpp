// A file has the length of its header in 8 bytes, the header in JSON, and then the tensors' elements without gaps.
#include <algorithm>
#include <array>
#include <cstring>
#include <ostream>

#include <nlohmann/json.hpp>

#include <shunt/graph/files.h>
#include <shunt/graph/json_reader.h>
#include <shunt/graph/models/raw_data.h>
#include <shunt/graph/models/safetensors.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/core/from_blob.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt {
namespace {

// In the order of ScalarType.
constexpr std::array<std::string_view, kScalarTypes> kDtypes{"BOOL", "U8",  "I8",   "I16", "I32",
                                                             "I64",  "F16", "BF16", "F32", "F64"};
constexpr std::uint64_t kLongestHeader = 100'000'000;
constexpr const char* kMetadata = "__metadata__";

ScalarType read_dtype(const JsonReader& json) {
  const auto* found = std::ranges::find(kDtypes, json.string());
  if (found == kDtypes.end())
    json.refuse(format("the dtype '{}' is not among {}", json.string(), join(kDtypes)), ErrorKind::Unsupported);
  return static_cast<ScalarType>(found - kDtypes.begin());
}

struct Entry {
  std::string name;
  ScalarType dtype;
  Dims sizes;
  std::pair<int64_t, int64_t> bytes;
};

Entry read_entry(const std::string& name, const JsonReader& json) {
  const Dims offsets = json["data_offsets"].integers();
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0])
    json["data_offsets"].refuse("expected a beginning and an end");
  Entry entry{name, read_dtype(json["dtype"]), json["shape"].integers(), {offsets[0], offsets[1]}};
  const int64_t length = offsets[1] - offsets[0];
  const int64_t size = element_size(entry.dtype);
  if (length % size != 0 || length / size != json.here([&] { return checked_numel(entry.sizes); }))
    json.refuse(format("{}{} does not have {} bytes", short_name(entry.dtype), entry.sizes, length));
  return entry;
}

Tensor tensor_at(std::byte* data, const Entry& entry, const std::shared_ptr<MappedFile>& file) {
  if (reinterpret_cast<std::uintptr_t>(data) % element_size(entry.dtype) == 0)
    return from_blob(data, entry.sizes, [file](void* /*data*/) {}, entry.dtype);
  // Early writers did not pad the header.
  Tensor aligned = allocate({Geometry::contiguous(entry.sizes), entry.dtype}, kCPU);
  std::memcpy(aligned.raw_data(), data, aligned.nbytes());
  return aligned;
}

NamedTensors read(const std::shared_ptr<MappedFile>& file, Metadata* metadata) {
  std::span<std::byte> rest = file->bytes();
  std::uint64_t length = 0;
  if (rest.size() < sizeof(length)) fail("it has only {} bytes", rest.size());
  std::memcpy(&length, rest.data(), sizeof(length));
  rest = rest.subspan(sizeof(length));
  if (length > std::min<std::uint64_t>(rest.size(), kLongestHeader))
    fail("its header would have {} bytes, so it is cut off or no safetensors file", length);
  const nlohmann::json header = parse_json({reinterpret_cast<const char*>(rest.data()), length}, "its header");
  rest = rest.subspan(length);

  std::vector<Entry> entries;
  Metadata found;
  for (const auto& [name, json] : JsonReader(header).members()) {
    if (name != kMetadata) {
      entries.push_back(read_entry(name, json));
    } else if (!json.is_null()) {
      for (const auto& [key, text] : json.members()) found[key] = text.string();
    }
  }
  std::ranges::sort(entries, {}, &Entry::bytes);
  int64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.bytes.first != end) fail("'{}' does not begin where the tensor before it ends", entry.name);
    end = entry.bytes.second;
  }
  if (end != std::ssize(rest))
    fail("its tensors have {} bytes, but {} follow the header{}", end, rest.size(),
         end > std::ssize(rest) ? "; it is cut off" : "");
  NamedTensors tensors;
  for (const Entry& entry : entries)
    tensors[entry.name] = with_valid_bools(tensor_at(rest.data() + entry.bytes.first, entry, file));
  if (metadata != nullptr) *metadata = std::move(found);
  return tensors;
}

std::string padded(const nlohmann::json& header) try {
  std::string text = header.dump();
  if (text.size() > kLongestHeader) fail("save_safetensors: the header would have more than {} bytes", kLongestHeader);
  return text.append(-text.size() % sizeof(double), ' ');
} catch (const nlohmann::json::type_error&) {
  fail("save_safetensors: names and metadata must be UTF-8");
}

}  // namespace

NamedTensors load_safetensors(const std::filesystem::path& path, Metadata* metadata) {
  const auto file = std::make_shared<MappedFile>(path);
  return with_context(path.string(), [&] { return read(file, metadata); });
}

void save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors, const Metadata& metadata) {
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  // The widest first, so that all are aligned.
  std::ranges::stable_sort(ordered, std::greater(), [](const auto& entry) { return entry.second.element_size(); });
  auto header = nlohmann::json::object();
  if (!metadata.empty()) header[kMetadata] = metadata;
  int64_t end = 0;
  for (const auto& [name, tensor] : ordered) {
    if (name == kMetadata) fail("save_safetensors: the format reserves the name '{}'", name);
    if (!tensor.defined() || tensor.is_nested() || tensor.is_meta())
      fail("save_safetensors: '{}' must be a dense tensor with data, but is {}", name, summary(tensor));
    const int64_t begin = std::exchange(end, end + tensor.nbytes());
    header[name] = {{"dtype", kDtypes.at(static_cast<std::size_t>(tensor.dtype()))},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {begin, end}}};
  }
  const std::string text = padded(header);
  const NoGradGuard no_grad;
  write_file(path, [&](std::ostream& file) {
    const std::uint64_t length = text.size();
    file.write(reinterpret_cast<const char*>(&length), sizeof(length)) << text;
    for (const auto& [name, tensor] : ordered) {
      const Tensor host = tensor.cpu().contiguous();
      file.write(static_cast<const char*>(host.data_ptr()), host.nbytes());
    }
  });
}

}  // namespace shunt
