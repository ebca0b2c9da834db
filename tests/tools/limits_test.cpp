// Input past the manual's limits is refused, with 4 GB of address space and 20 seconds of work at most.
#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

std::string complaint(const std::string& command, const std::string& file, const std::string& contents = "") {
  const Scratch scratch;
  scratch.write(file, contents);
  const auto [status, output] = scratch.run("ulimit -v 4000000; ulimit -t 20; " + command + ' ' + file);
  CHECK(status == 1);
  return output.substr(0, 1000);
}

const std::string kRun = "\"$BUILD/shunt\" run";
const std::string kGenerate = "\"$BUILD/codegen/shunt-gen\" --name mine --operators --out made";

std::string repeated(const std::string& text, int count) {
  return join(Sizes(count), "", [&](int64_t /*zero*/) { return text; });
}

std::string calling(const std::string& op, const std::string& arguments) {
  return complaint(kRun, "call.json",
                   R"({"inputs": {"x": {"dtype": "float32", "size": [1, 1, 2], "data": [1, 2]}}, "outputs": ["y"],)" +
                       format(R"("steps": [{{"op": "{}", "args": {{{}}}, "out": ["y"]}}]}})", op, arguments));
}

}  // namespace

TEST_CASE("a program that is too long or too deep is refused", "[limits]") {
  CHECK_CONTAINS(complaint("ln -sf /dev/zero endless && " + kRun, "endless"), "a program may have up to 128 MiB");
  CHECK_CONTAINS(complaint(kRun, "deep.json", std::string(100 << 20, '[')), "is nested more than 256 deep");
}

TEST_CASE("sizes that overflow or do not fit are refused", "[limits]") {
  CHECK_CONTAINS(calling("zeros", R"("size": [)" + repeated("1,", 64) + "1]"), "at most 64 dimensions");
  CHECK_CONTAINS(calling("zeros", R"("size": [4294967296, 4294967296])"), "too many elements");
  CHECK_CONTAINS(calling("zeros", R"("size": [4611686018427387904])"), "further than any storage");
  CHECK_CONTAINS(calling("zeros", R"("size": [2000000000])"), "out of memory: cannot allocate 8000000064 bytes");
  CHECK_CONTAINS(calling("repeat", R"("self": "%x", "repeats": [1, 1, 4611686018427387904])"), "too many elements");
  CHECK_CONTAINS(calling("adaptive_avg_pool1d", R"("self": "%x", "output_size": [4000000000])"), "an output size must");
  CHECK_CONTAINS(calling("expand", R"("self": "%x", "size": [1000000, 1000000, 2])"), "out of memory");
}

TEST_CASE("a safetensors header that is too long or too deep is refused", "[limits]") {
  const auto with_header = [](std::uint64_t length, const std::string& header) {
    return complaint(kRun + " model.pt2 --inputs", "inputs",
                     std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header);
  };
  CHECK_CONTAINS(with_header(UINT64_MAX, "{}"), "its header would have");
  CHECK_CONTAINS(with_header(90 << 20, std::string(90 << 20, '[')), "is nested more than 256 deep");
}

TEST_CASE("records that are too long or too deep are refused, also through aliases", "[limits]") {
  CHECK_CONTAINS(complaint(kGenerate, "long.yaml", std::string(9 << 20, '#')), "the limit is 8388608");
  CHECK_CONTAINS(complaint(kGenerate, "deep.yaml", std::string(100000, '[')), "nested more than 16 deep");
  CHECK_CONTAINS(complaint(kGenerate, "cycle.yaml", "operators: &all [*all]"), "nested more than 16 deep");
  const std::string record = "func: f(Tensor x) -> Tensor, samples: 'f32[1]', doc: ";
  CHECK_CONTAINS(complaint(kGenerate, "aliases.yaml",
                           "namespace: mine\noperators: [&a {" + record + std::string(1 << 20, 'a') + '}' +
                               repeated(", *a", 100000) + ']'),
                 "with its aliases it has more than");
  CHECK_CONTAINS(complaint(kGenerate, "wide.yaml",
                           "namespace: mine\noperators: {" + record + "a, also: [" + repeated("f, ", 16) + "]}"),
                 "a record has up to 16 signatures");
  std::string overloads = "namespace: mine\noperators:\n";
  for (int i = 0; i <= 64; ++i) {
    const auto argument = [&](int bit) { return format("{} x{}=1", (i >> bit & 1) == 0 ? "int" : "float", bit); };
    overloads += format("- {{func: 'f.n{}({}) -> int', doc: a, samples: '1'}}\n", i,
                        join(std::array{0, 1, 2, 3, 4, 5, 6}, ", ", argument));
  }
  CHECK_CONTAINS(complaint(kGenerate, "overloads.yaml", overloads), "f has more than 64 overloads");
}

}  // namespace shunt
