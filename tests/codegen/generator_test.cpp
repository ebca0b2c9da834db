// shunt-gen, as a user runs it.
#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

const std::string kRecord = R"(namespace: mine
includes: [shunt/ops/shapes/pointwise.h]
operators:
- func: scale(Tensor self, Scalar by=2) -> Tensor
  doc: Each element times a number.
  variants: [inplace, out]
  shape: pointwise(self, by)
  element: self * by
  grad:
    self: grad * by
  samples: ["f32[2]"]
)";

const std::string kGenerate =
    "\"$BUILD/codegen/shunt-gen\" --name mine --operators --backend CPU --reference --out made mine.yaml";
const std::string kCompile =
    "$CXX -Wall -Werror -Imade $(PKG_CONFIG_PATH=\"$BUILD/meson-uninstalled\" pkg-config --cflags shunt) ";

std::string edited(const std::string& from, const std::string& to, std::string text = kRecord) {
  return text.replace(text.find(from), from.size(), to);
}

std::string complaint(const std::string& yaml) {
  const Scratch scratch;
  scratch.write("mine.yaml", yaml);
  const auto [status, output] = scratch.run(kGenerate);
  CHECK(status == 1);
  CHECK_FALSE(std::filesystem::exists(scratch.path() / "made"));
  return output;
}

}  // namespace

TEST_CASE("a mistake in the YAML gives file, line, column and a suggestion", "[codegen]") {
  CHECK(complaint(edited("shape:", "shpe:")) == "mine.yaml:7:3: there is no field 'shpe'; did you mean 'shape'?\n");
  CHECK(complaint(edited("inplace", "inplcae")) ==
        "mine.yaml:6:14: there is no variant 'inplcae'; did you mean 'inplace'?\n");
  CHECK(complaint(edited("grad * by", "grad * bye")) ==
        "mine.yaml:10:18: there is no variable 'bye'; did you mean 'by'?\n");
  CHECK(complaint(edited("    self:", "    slef:")) ==
        "mine.yaml:10:5: there is no argument 'slef'; did you mean 'self'?\n");
  CHECK_CONTAINS(complaint(edited("Scalar by", "Scaler by")), "mine.yaml:4:28: 'Scaler' is no type");
  CHECK_CONTAINS(complaint(edited("f32[2]", "f32[2], 'x'")), "mine.yaml:11:22: 'x' is no Scalar");
  CHECK_CONTAINS(complaint(kRecord + "  dispatch: {CUP: scale}\n"),
                 "mine.yaml:12:14: there is no dispatch key 'CUP'; did you mean 'CPU'?");
  CHECK_CONTAINS(complaint(edited("[inplace, out]", "[inplace, out")), "mine.yaml:");
}

TEST_CASE("a record that cannot be right is refused", "[codegen]") {
  CHECK_CONTAINS(complaint(edited("  samples: [\"f32[2]\"]\n", "")), "the field 'samples' is missing");
  CHECK_CONTAINS(complaint(edited("[\"f32[2]\"]", "[]")), "no sample fits");
  CHECK_CONTAINS(complaint(kRecord + "  doc: Again.\n"), "'doc' is given twice");
  CHECK_CONTAINS(complaint(kRecord + kRecord.substr(kRecord.find("- func"))),
                 "mine::scale is declared already, at mine.yaml:4");
  CHECK_CONTAINS(complaint(edited("    self: grad", "    by: grad")), "'by' is no tensor");
  CHECK_CONTAINS(complaint(edited("  shape: pointwise(self, by)\n", "")), "'element' needs a 'shape' rule");
  CHECK_CONTAINS(complaint(edited("scale(", "new(")), "'new' cannot be a name in C++");
  CHECK_CONTAINS(complaint(edited("self * by", "self; by")), "one expression");
  CHECK_CONTAINS(complaint(""), "mine.yaml:1:1:");
  CHECK_CONTAINS(complaint(std::string(100000, '[')), "mine.yaml:");
}

TEST_CASE("only files that change are rewritten", "[codegen]") {
  const Scratch scratch;
  scratch.write("mine.yaml", kRecord);
  REQUIRE(scratch.run(kGenerate + " && touch -d 2001-01-01 made/*").status == 0);
  scratch.write("mine.yaml", edited("grad * by", "by * grad"));
  CHECK(scratch.run(kGenerate + " && find made -type f -newermt 2002-01-01").output == "made/mine_operators.cpp\n");
}

TEST_CASE("a file with a BOM, CRLF and comments gives the same code", "[codegen]") {
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : edited("operators:", "operators:  # déjà vu"))
    saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  const Scratch scratch;
  scratch.write("mine.yaml", kRecord);
  REQUIRE(scratch.run(kGenerate + " && mv made clean").status == 0);
  scratch.write("mine.yaml", saved);
  const auto [status, output] = scratch.run(kGenerate + " && diff -r made clean");
  CHECK(output == "");
  CHECK(status == 0);
}

TEST_CASE("a user's operator builds through pkg-config, and its doc stays text", "[codegen]") {
  const std::string doc = R"(Größe "x" */ {} %s ??/ \)";
  const Scratch scratch;
  scratch.write("mine.yaml", edited("Each element times a number.", "'" + doc + "'",
                                    edited("element: self * by", "dispatch: {CPU: scale}")));
  scratch.write("main.cpp", R"(
    #include <iostream>
    #include <shunt/dispatcher/registration.h>
    #include "mine.h"
    #include "mine_composites.h"
    #include "mine_cpu.h"
    void mine::cpu::scale(const Tensor& self, const Scalar& by, const Tensor& result) { result.copy_(self * by); }
    int main() {
      shunt::Registration operators = mine::register_mine();
      operators += mine::cpu::register_mine();
      const shunt::Tensor x = shunt::tensor({1.0}).requires_grad_();
      shunt::Tensor y = mine::scale(x);
      mine::scale_(y, 3).backward();
      std::cout << x.grad() << shunt::Operator::find("mine::scale").traits().doc;
    })");
  const std::string link = " $(PKG_CONFIG_PATH=\"$BUILD/meson-uninstalled\" pkg-config --libs shunt) && ./a.out";
  CHECK(scratch.run(kGenerate + " && " + kCompile + "main.cpp made/*.cpp" + link).output ==
        "tensor([6.], f32[1])" + doc);
  CHECK_CONTAINS(scratch.read("made/mine.md"), "mine::scale_(Tensor(a!) self, Scalar by=2) -> Tensor(a!)");
}

TEST_CASE("the compiler reports a mistake in a rule at its line of YAML", "[codegen]") {
  const Scratch scratch;
  scratch.write("mine.yaml", edited("grad * by", "grad.tims(by)"));
  CHECK_CONTAINS(scratch.run(kGenerate + " && " + kCompile + "-fsyntax-only made/mine_operators.cpp").output,
                 "mine.yaml:10:16: error");
}

TEST_CASE("a backend lists its kernels in a file of its own", "[codegen]") {
  const Scratch scratch;
  scratch.write("mine.yaml", kRecord);
  const auto generate = [&](const std::string& kernels) {
    scratch.write("chip.yaml", kernels);
    return scratch.run("\"$BUILD/codegen/shunt-gen\" --name mine --kernels chip.yaml --out made mine.yaml").output;
  };
  CHECK(generate("backend: Chip\nkernels:\n  mine::scael: scale\n") ==
        "chip.yaml:3:3: there is no record of 'mine::scael'; did you mean 'mine::scale'?\n");
  CHECK(generate("\xEF\xBB\xBF# Café\r\nbackend: Chip\r\nkernels:\r\n  mine::scale: scaled\r\n").empty());
  CHECK_CONTAINS(scratch.read("made/mine_chip.h"),
                 "void scaled(const Tensor& self, const Scalar& by, const Tensor& result);");
}

}  // namespace shunt
