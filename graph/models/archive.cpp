#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>
#include <zip.h>

#include <shunt/graph/models/archive.h>
#include <shunt/graph/models/raw_data.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/records/view.h>

namespace shunt::exported {
namespace {

// PyTorch compresses nothing. This leaves room for an archive that was packed again.
constexpr std::uint64_t kMostGrowth = 16;
constexpr std::uint64_t kAlwaysAllowed = 64 << 20;
constexpr int64_t kLongestText = 256 << 20;

std::shared_ptr<zip> open_zip(const std::filesystem::path& path) {
  int code = 0;
  if (zip* opened = zip_open(path.c_str(), ZIP_RDONLY, &code)) return {opened, zip_discard};
  if (code == ZIP_ER_NOZIP) fail("it is no zip archive, or is cut off");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string message = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail("cannot open it: {}", message);
}

Dims read_sizes(const JsonReader& json) {
  Dims sizes;
  for (const JsonReader& size : json.items()) sizes.push_back(size["as_int"].integer());
  return sizes;
}

TensorSpec read_window(const JsonReader& json, const Storage& storage) {
  const Dims sizes = read_sizes(json["sizes"]);
  const Dims strides = read_sizes(json["strides"]);
  const ScalarType dtype = read_dtype(json["dtype"]);
  const int64_t offset = json["storage_offset"]["as_int"].integer();
  return json.here([&] { return window_inside(storage, sizes, strides, offset, dtype); });
}

}  // namespace

ScalarType read_dtype(const JsonReader& json) {
  static const std::map<int64_t, ScalarType> dtypes{{1, kByte},  {2, kChar},     {3, kShort}, {4, kInt},
                                                    {5, kLong},  {6, kHalf},     {7, kFloat}, {8, kDouble},
                                                    {12, kBool}, {13, kBFloat16}};
  if (const auto found = dtypes.find(json.integer()); found != dtypes.end()) return found->second;
  json.refuse(
      format("the dtype {} is none of shunt's, which has no complex, float8 or wide unsigned ones", json.integer()),
      ErrorKind::Unsupported);
}

Archive::Archive(const std::filesystem::path& path) : zip_(open_zip(path)) {
  std::uint64_t room = (kMostGrowth * std::filesystem::file_size(path)) + kAlwaysAllowed;
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip_.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(zip_.get(), i, 0, &entry) != 0) fail("it is damaged: {}", zip_strerror(zip_.get()));
    if (entry.size > room) fail("its contents would be more than {} times its size", kMostGrowth);
    room -= entry.size;
    const std::filesystem::path name = names.emplace_back(entry.name);
    if (name.filename() == "archive_format") root_ = name.parent_path() / "";
  }
  if (!has("archive_format") || !read_text("archive_format").starts_with("pt2"))
    fail("it is not from torch.export.save of PyTorch 2.9 or later");
  if (has("byteorder") && read_text("byteorder") != "little") unsupported("its weights are not little-endian");
  std::erase_if(
      names, [&](const std::string& name) { return !name.starts_with(root_ + "models/") || !name.ends_with(".json"); });
  if (names.size() != 1) unsupported("it must have one exported program, but has {}", names.size());
  model_ = std::filesystem::path(names[0]).stem();
}

bool Archive::has(const std::string& name) const { return zip_name_locate(zip_.get(), (root_ + name).c_str(), 0) >= 0; }

Tensor Archive::read(const std::string& name) const {
  const std::string whole = root_ + name;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(zip_.get(), whole.c_str(), 0), zip_fclose);
  zip_stat_t entry;
  if (!file || zip_stat(zip_.get(), whole.c_str(), 0, &entry) != 0)
    fail("cannot read {}: {}", name, zip_strerror(zip_.get()));
  const auto size = static_cast<int64_t>(entry.size);
  Tensor bytes = allocate({Geometry::contiguous(size), kByte}, kCPU);
  // The checksum is compared when a read meets the end.
  char beyond = 0;
  if (zip_fread(file.get(), bytes.raw_data(), size) != size || zip_fread(file.get(), &beyond, 1) != 0)
    fail("{} is damaged: its length or its checksum is wrong", name);
  return bytes;
}

std::string Archive::read_text(const std::string& name) const {
  const Tensor bytes = read(name);
  if (bytes.numel() > kLongestText) fail("{} has more than {} bytes", name, kLongestText);
  return {bytes.raw_data<char>(), static_cast<std::size_t>(bytes.numel())};
}

nlohmann::json Archive::program() const {
  return parse_json(read_text(format("models/{}.json", model_)), "its program");
}

void Archive::add_tensors(NamedTensors& state, const std::string& kind) const {
  const std::string folder = format("data/{}/", kind);
  const std::string listing = format("{}{}_{}_config.json", folder, model_, kind);
  if (!has(listing))
    unsupported("its {} are pickled, and shunt never unpickles; save it with PyTorch 2.9 or later", kind);
  const nlohmann::json document = parse_json(read_text(listing), listing);
  std::map<std::string, Tensor> files;
  std::map<std::string, Tensor> windows;
  for (const auto& [name, json] : JsonReader(document, kind)["config"].members()) {
    if (json["use_pickle"].boolean()) json.refuse("it is pickled, and shunt never unpickles", ErrorKind::Unsupported);
    const std::string file = json["path_name"].string();
    if (!files.contains(file)) files[file] = read(folder + file);
    const JsonReader meta = json["tensor_meta"];
    const TensorSpec spec = read_window(meta, *files[file].storage());
    Tensor& tensor = windows[format("{} {} {}", spec.dtype, spec.geometry, file)];
    if (!tensor.defined()) tensor = meta.here([&] { return with_valid_bools(window_on(files[file], spec)); });
    if (json["is_param"].boolean() && meta["requires_grad"].boolean()) tensor.requires_grad_();
    state[name] = tensor;
  }
}

NamedTensors Archive::state() const {
  NamedTensors state;
  for (const char* kind : {"weights", "constants"}) add_tensors(state, kind);
  return state;
}

}  // namespace shunt::exported
