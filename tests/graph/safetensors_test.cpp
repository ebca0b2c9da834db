// Tensors in files.
#include "property.h"
#include "shell.h"

namespace shunt {
namespace {

std::string file_with(const std::string& header, const std::string& data) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header + data;
}

Tensor draw_tensor() {
  const auto dtype = static_cast<ScalarType>(draw(0, kScalarTypes - 1));
  return draw_layout(randint(0, 100, draw_sizes(3, 4, 0)).to(dtype));
}

}  // namespace

TEST_CASE("safetensors keep every dtype, layout and name", "[models]") {
  const Scratch scratch;
  const auto path = scratch.path() / "größe.safetensors";
  check_property(60, [&] {
    NamedTensors given;
    for (int64_t i = draw(0, 5); i > 0; --i) given[format("layer \"é\"\n{}", i)] = draw_tensor();
    save_safetensors(path, given, {{"note", "a\tb"}});
    Metadata metadata;
    const NamedTensors found = load_safetensors(path, &metadata);
    require(found.size() == given.size() && metadata.at("note") == "a\tb", "something is missing");
    for (const auto& [name, tensor] : given) require_close(found.at(name), tensor);
  });
}

TEST_CASE("loaded tensors outlive their file, and do not write to it", "[models]") {
  const Scratch scratch;
  const auto path = scratch.path() / "a.safetensors";
  save_safetensors(path, {{"x", counting({3})}});
  const Tensor x = load_safetensors(path).at("x").add_(1);
  CHECK_CLOSE(load_safetensors(path).at("x"), counting({3}));
  CHECK_REFUSED(save_safetensors(path, {{"x", x}, {"y", x.to(kMeta)}}), "'y' must be a dense tensor with data");
  CHECK_REFUSED(save_safetensors(path, {{"\xFF", x}}), "UTF-8");
  CHECK_REFUSED(save_safetensors(scratch.path() / "no/a", {{"x", x}}), "cannot write the file");
  CHECK_CLOSE(load_safetensors(path).at("x"), counting({3}));
  save_safetensors(path, {{"x", x * 2}});
  CHECK_CLOSE(x, counting({3}) + 1);
  CHECK(scratch.run("ls -A").output == "a.safetensors\noutput.log\n");
}

TEST_CASE("a damaged safetensors file is a clear error, and an unpadded one is none", "[models]") {
  const Scratch scratch;
  const auto load = [&](const std::string& bytes) {
    scratch.write("a", bytes);
    return load_safetensors(scratch.path() / "a");
  };
  const auto entry = [](const char* dtype, const char* shape, const char* offsets) {
    return std::string(R"({"x":{"dtype":")") + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}}";
  };
  const std::string one("\0\0\x80\x3F", 4);
  CHECK_CLOSE(load(file_with(entry("F32", "[1]", "[0,4]") + " ", one)).at("x"), ones({1}));
  CHECK_REFUSED(load(""), "it has only 0 bytes");
  CHECK_REFUSED(load("not a safetensors file"), "cut off or no safetensors file");
  CHECK_REFUSED(load(file_with("{", "")), "its header is not JSON");
  CHECK_REFUSED(load(file_with(entry("F32", "[2]", "[0,8]"), one)), "it is cut off");
  CHECK_REFUSED(load(file_with(entry("F32", "[2]", "[0,4]"), one)), "does not have 4 bytes");
  CHECK_REFUSED(load(file_with(entry("F32", "[1]", "[4,8]"), one + one)), "does not begin where");
  CHECK_REFUSED(load(file_with(entry("F32", "[4611686018427387904,4]", "[0,0]"), "")), "x: ");
  CHECK_REFUSED(load(file_with(entry("F8_E5M2", "[4]", "[0,4]"), one)), "'F8_E5M2' is not among");
  CHECK_REFUSED(load(file_with(entry("BOOL", "[4]", "[0,4]"), one)), "neither 0 nor 1");
}

}  // namespace shunt
