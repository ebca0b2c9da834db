// Plug-ins, and `shunt check --backend`, as their authors use them.
#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

const std::string kShunt = "\"$BUILD/shunt\" ";

void build(const Scratch& scratch, const std::string& name, const std::string& source) {
  scratch.write(name + ".cpp", source);
  const auto [status, output] =
      scratch.run(format("$CXX -shared -fPIC {0}.cpp -o lib{0}.so $(PKG_CONFIG_PATH=\"$BUILD/meson-uninstalled\" "
                         "pkg-config --cflags --libs shunt)",
                         name));
  INFO(output);
  REQUIRE(status == 0);
}

}  // namespace

TEST_CASE("check --backend passes a backend that is right, and names a plug-in's wrong kernel", "[tools]") {
  const Scratch scratch;
  CHECK(scratch.run(kShunt + "check --backend lazy").status == 0);
  build(scratch, "wrong", R"(
    #include <shunt/dispatcher/plugin.h>
    #include <shunt/ops/core/tensor.h>
    extern "C" const shunt::Plugin shunt_plugin{.start = [] {
      return shunt::register_kernel("sinh", "Lazy", [](const shunt::Tensor& x) { return x.cosh(); });
    }};)");
  const auto [status, output] =
      scratch.run(kShunt + "--plugin libwrong.so --plugin ./libwrong.so check --backend lazy sinh");
  CHECK(status == 1);
  CHECK_CONTAINS(output, "sinh on (f32[2,3]), as it is: in tensor 0, element 0 is ");
  CHECK(output.find("asinh on") == std::string::npos);
}

TEST_CASE("naming a backend loads its plug-in, and what is no plug-in is refused", "[tools]") {
  const Scratch scratch;
  build(scratch, "shunt_paper", R"(
    #include <shunt/dispatcher/plugin.h>
    extern "C" const shunt::Plugin shunt_plugin{.start = [] {
      shunt::register_backend({.name = "Paper"});
      return shunt::Registration();
    }};)");
  scratch.write("p.json",
                R"({"inputs": {}, "steps": [{"op": "ones", "args": {"size": [1]}, "out": ["x"]}], "outputs": []})");
  CHECK_CONTAINS(scratch.run("LD_LIBRARY_PATH=. " + kShunt + "run --backend paper p.json").output,
                 "no kernel for Paper");
  CHECK_CONTAINS(scratch.run(kShunt + "run --backend paper p.json").output, "there is no backend 'paper' among cpu");

  build(scratch, "old", R"(extern "C" const unsigned shunt_plugin[4] = {0};)");
  CHECK_CONTAINS(scratch.run(kShunt + "--plugin libold.so ops").output,
                 "was built for version 0 of the plug-in interface");
  build(scratch, "other", "int other;");
  CHECK_CONTAINS(scratch.run(kShunt + "--plugin libother.so ops").output, "libother.so is no plug-in");
  CHECK_CONTAINS(scratch.run(kShunt + "--plugin p.json ops").output, "cannot load a plug-in: ");
}

TEST_CASE("the simulated accelerator and the plug-in in C pass the check", "[tools]") {
  const Scratch scratch;
  for (const char* name : {"sim", "plain"}) {
    const auto [status, output] =
        scratch.run(kShunt + format("--plugin \"$BUILD/examples/lib{0}.so\" check --backend {0}", name));
    INFO(output);
    CHECK(status == 0);
  }
  CHECK_CONTAINS(scratch.run(kShunt + "--plugin \"$BUILD/examples/libsim.so\" check --backend sim --bench").output,
                 "f32[418, 627]");
}

TEST_CASE("the check goes on after a kernel that hangs or exits, and each failure replays", "[tools]") {
  const Scratch scratch;
  build(scratch, "bad", R"(
    #include <unistd.h>
    #include <shunt/dispatcher/plugin.h>
    #include <shunt/ops/core/tensor.h>
    shunt::Registration start() {
      auto all = shunt::register_kernel("asinh", "Lazy", [](const shunt::Tensor& x) { return _exit(0), x; });
      all += shunt::register_kernel("sinh", "Lazy", [](const shunt::Tensor& x) {
        if (x.dtype() == shunt::kDouble) pause();
        return x.cpu().sinh().to(x.device());
      });
      return all;
    }
    extern "C" const shunt::Plugin shunt_plugin{.start = start};)");
  const auto [status, output] = scratch.run(kShunt + "--plugin libbad.so check --backend lazy --timeout 1 sinh");
  CHECK(status == 1);
  CHECK_CONTAINS(output, "as it is: it ended the process, with status 0");
  CHECK_CONTAINS(output, "in float64: it did not return within 1 s");
  CHECK(scratch.run("for file in shunt-failures/*; do " + kShunt + "run $file || exit; done").status == 0);
}

TEST_CASE("run --profile writes a trace, and prints the tables", "[tools]") {
  const Scratch scratch;
  scratch.write("p.json", R"({"inputs": {}, "steps": [{"op": "ones", "args": {"size": [1]}, "out": ["x"]},
    {"op": "sin", "args": {"self": "%x"}}], "outputs": []})");
  const std::string output =
      scratch.run(kShunt + "--plugin \"$BUILD/examples/libsim.so\" run --backend sim --profile trace.json p.json")
          .output;
  CHECK_CONTAINS(output, "own ms");
  CHECK_CONTAINS(output, "Sim: sin");
  CHECK_CONTAINS(scratch.read("trace.json"), R"("name":"sin")");
}

}  // namespace shunt
