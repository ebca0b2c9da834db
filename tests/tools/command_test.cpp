// The `shunt` command and the examples, as a user runs them.
#include <algorithm>

#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

const std::string kShunt = "\"$BUILD/shunt\" ";

const std::string kProgram =
    R"({"name": "größe", "inputs": {"a": {"dtype": "float32", "size": [2], "data": [0.1, "inf"], "requires_grad": true},)"
    R"( "g": {"dtype": "float32", "size": [], "data": [3]}}, "steps": [{"op": "mul.Scalar", "args": {"self": "%a", "other": 2}, "out": ["b"]},)"
    R"( {"op": "select.int", "args": {"self": "%b", "dim": 0, "index": 0}, "out": ["c"]}, {"op": "neg_", "args": {"self": "%c"}, "out": [null]}],)"
    R"( "outputs": ["b", "c"], "backward": {"from": {"c": "g"}, "to": ["a"]}})";

const std::string kResult =
    R"({"grads":{"a":{"data":[-6.0,0.0],"dtype":"float32","size":[2]}},"name":"größe","outputs":{)"
    R"("b":{"data":[-0.2,"inf"],"dtype":"float32","size":[2],"storage":0,"stride":[1],"view":false},)"
    R"("c":{"data":[-0.2],"dtype":"float32","size":[],"storage":0,"stride":[],"view":true}}})"
    "\n";

std::string output_of(const std::string& command) { return Scratch().run(command).output; }

std::string result_with(const std::string& from, const std::string& to) {
  const Scratch scratch;
  scratch.write("p.json", std::string(kProgram).replace(kProgram.find(from), from.size(), to));
  const auto [status, output] = scratch.run(kShunt + "run p.json");
  CHECK(status == 1);
  return output;
}

}  // namespace

TEST_CASE("a program gives one line, the same in every mode", "[tools]") {
  const Scratch scratch;
  scratch.write("p.json", "\xEF\xBB\xBF// A comment.\r\n" + kProgram + "\r\n");
  for (const char* mode : {"", "--functionalize views", "--functionalize copies", "--backend lazy"}) {
    CHECK(scratch.run(kShunt + "run p.json " + mode).output == kResult);
  }
  CHECK_CONTAINS(scratch.run(kShunt + "run --backend meta p.json").output, R"("b":{"dtype":"float32","size":[2],)");
}

TEST_CASE("after a program that fails, the next one still runs", "[tools]") {
  const Scratch scratch;
  scratch.write("p.jsonl", "{\"name\": \r\n\r\n" + std::string(200000, '[') + "\n" + kProgram);
  const auto [status, output] = scratch.run(kShunt + "run - <p.jsonl");
  CHECK(status == 1);
  CHECK(std::ranges::count(output, '\n') == 3);
  CHECK_CONTAINS(output, "the program is not JSON");
  CHECK(output.ends_with(kResult));
}

TEST_CASE("a mistake in a program says where it is", "[tools]") {
  CHECK_CONTAINS(result_with("neg_", "nge_"),
                 R"("kind":"unsupported","message":"steps[2]: there is no operator 'nge_'; did you mean 'neg_'?")");
  CHECK_CONTAINS(result_with("\"index\"", "\"idnex\""), "did you mean 'index'?");
  CHECK_CONTAINS(result_with("\"index\": 0", "\"index\": 0.5"),
                 "steps[1].args.index: expected a 64-bit integer, but got 0.5");
  CHECK_CONTAINS(result_with("\"index\": 0", "\"index\": 2"),
                 R"("kind":"invalid","message":"steps[1]: select.int: index 2 is out of range)");
  CHECK_CONTAINS(result_with("\"size\": [2]", "\"size\": [2], \"stride\": [5]"),
                 "inputs.a: sizes [2] with strides [5] at offset 0 need 6 elements");
  CHECK_CONTAINS(result_with("\"size\": [2]", "\"size\": [1]"), "the data has 2");
  CHECK_CONTAINS(result_with("%c", "%d"), "no input or earlier result is named 'd'");
  CHECK(output_of(kShunt + "run absent.json") == "shunt: cannot read the file 'absent.json'\n");
  CHECK_CONTAINS(output_of(kShunt + "run --backend mta - </dev/null"), "did you mean 'meta'?");
}

TEST_CASE("the trace shows each layer of a call, indented", "[tools]") {
  const Scratch scratch;
  scratch.write("p.json", kProgram);
  const std::string route =
      "[Autograd] mul.Scalar(f32[2], 2)\n  [Functionalize] mul.Scalar(f32[2], 2)\n    [CPU] mul.Scalar(f32[2], 2)\n";
  CHECK_CONTAINS(scratch.run(kShunt + "run --trace --functionalize views p.json").output, route);
  CHECK_CONTAINS(scratch.run("SHUNT_TRACE=1 " + kShunt + "run --functionalize views p.json").output, route);
}

TEST_CASE("ops, explain and check describe the operators", "[tools]") {
  CHECK_CONTAINS(output_of(kShunt + "ops HYPERBOLIC"), "tanh(Tensor self) -> Tensor\n    The hyperbolic tangent");
  CHECK_CONTAINS(output_of(kShunt + "explain reshape | grep '^AutogradCPU *CompositeImplicitAutograd '"),
                 "ops/schema/views.yaml:");
  CHECK_CONTAINS(output_of(kShunt + "explain --json --what-if CPU,CompositeImplicitAutograd"),
                 R"("AutogradCPU": "CompositeImplicitAutograd")");
  CHECK_CONTAINS(output_of(kShunt + "explain --json --what-if ''"), R"("Lazy": null)");
  CHECK_CONTAINS(output_of(kShunt + "ops --primitives"), "\nmm(Tensor self, Tensor mat2) -> Tensor\n");
  CHECK_CONTAINS(output_of(kShunt + "explain add"), "its overloads are");
  CHECK_CONTAINS(output_of(kShunt + "check --compliance reshape"), " passed, 0 failed");
}

TEST_CASE("run --compile gives eager's results, and draws and saves its graphs", "[tools]") {
  const Scratch scratch;
  scratch.write("p.json", kProgram);
  const std::string output = scratch.run(kShunt + "run --compile --dot g.dot --save saved.json p.json").output;
  CHECK(output == kResult.substr(0, kResult.size() - 2) + ",\"traces\":1}\n");
  CHECK_CONTAINS(scratch.run("cat g.dot").output, "label=\"backward\"");
  CHECK_CONTAINS(scratch.run(kShunt + "run saved.json").output, R"("out0":{"data":[-0.2,"inf"])");
  CHECK_CONTAINS(scratch.run(kShunt + "run --compile --dot no/g.dot p.json").output,
                 "cannot write the file 'no/g.dot'");
  CHECK_CONTAINS(scratch.run(kShunt + "--trace run --compile p.json").output,
                 "[compile] trace 1, because it is the first");
}

TEST_CASE("the examples run", "[examples]") {
  const std::string custom = output_of("\"$BUILD/examples/custom-operator\"");
  CHECK_CONTAINS(custom, "Forward:\n  gates::swish(f64[3], 1.5)\n  sum(f64[3], None)\nBackward:");
  CHECK_CONTAINS(custom, "It agrees with finite differences.");
  const std::string functionalized = output_of("\"$BUILD/examples/functionalize\"");
  CHECK_CONTAINS(functionalized, "select_scatter");
  CHECK_CONTAINS(functionalized, "Reading the result runs it: tensor([2., 8.], f32[2]@lazy)");
  CHECK_CONTAINS(output_of("\"$BUILD/examples/sequences\""), "test accuracy: 1.000");
  const std::string captured = output_of("\"$BUILD/examples/capture\"");
  CHECK_CONTAINS(captured, "Transposed: tensor([ 0.,  4., 16.,  1.,  9., 25.], f32[6])\nTraces: 1");
  CHECK_CONTAINS(captured, "because the input or the result of a preserved reshape is written to");
}

TEST_CASE("the demo learns from a folder of pictures, and names a damaged file", "[examples]") {
  // Picture i of 40 is bright in row i % 10.
  std::string pictures("\0\0\x08\x03\0\0\0\x28\0\0\0\x1c\0\0\0\x1c", 16);
  std::string labels("\0\0\x08\x01\0\0\0\x28", 8);
  for (int i = 0; i < 40; ++i) {
    pictures += std::string(784, '\x40').replace(std::size_t{28} * (i % 10), 28, 28, '\xff');
    labels += static_cast<char>(i % 10);
  }
  const Scratch scratch;
  for (const std::string part : {"train", "t10k"}) {
    scratch.write(part + "-images-idx3-ubyte", pictures);
    scratch.write(part + "-labels-idx1-ubyte", labels);
  }
  const std::string output = scratch.run("gzip train-* && \"$BUILD/examples/mlp\" --data . --epochs 30").output;
  CHECK_CONTAINS(output, "[Functionalize] mul_.Tensor");
  CHECK(output.ends_with("test accuracy: 1.0000\n"));
  CHECK(scratch.run("\"$BUILD/examples/cnn\" --data . --epochs 30").output.ends_with("test accuracy: 1.0000\n"));
  scratch.write("t10k-labels-idx1-ubyte", labels.substr(0, 20));
  CHECK_CONTAINS(scratch.run("\"$BUILD/examples/mlp\" --data .").output,
                 "t10k-labels-idx1-ubyte should hold [40] bytes, but has 12");
}

}  // namespace shunt
