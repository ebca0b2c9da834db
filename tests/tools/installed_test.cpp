// An installed shunt, which has been moved, as backend authors and application writers use it.
#include <regex>

#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

// $SHUNT is the command, and $PREFIX the tree.
class Outside : public Scratch {
 public:
  Outside() {
    static const Scratch installed;
    static const int status = installed
                                  .run(
                                      "meson install -C \"$BUILD\" --no-rebuild --quiet --destdir \"$PWD/staged\" && "
                                      "mv \"$(dirname \"$(find staged -type d -name bin)\")\" moved")
                                  .status;
    REQUIRE(status == 0);
    settings_ = format("PREFIX='{}'; SHUNT=$PREFIX/bin/shunt; ", (installed.path() / "moved").string());
  }

  Outcome attempt(const std::string& command) const { return run(settings_ + command); }

  std::string succeed(const std::string& command) const {
    const auto [status, output] = attempt(command);
    INFO(command << '\n' << output);
    REQUIRE(status == 0);
    return output;
  }

  void scaffold(const std::string& name) const {
    succeed(format("$SHUNT new-backend {0} {0} && cd {0} && meson setup build && meson compile -C build", name));
  }

  // Its data is not there, so it stops at that, having linked and started.
  void check_demo(const std::string& program) const {
    CHECK_CONTAINS(attempt(program + " --data nowhere").output, "nowhere");
    if (std::filesystem::exists("/usr/share/datasets/fashion-mnist"))
      CHECK_CONTAINS(succeed(program + " --epochs 1"), "test accuracy: 0.8");
  }

 private:
  std::string settings_;
};

const std::string kCopyDemo = "cp \"$SOURCE\"/examples/demo/* . && rm cnn.cpp && ";
const std::string kFindPc = "export PKG_CONFIG_PATH=$(find \"$PREFIX\" -name pkgconfig) && ";

}  // namespace

TEST_CASE("a new backend builds and passes with no edit, beside a second one", "[installed]") {
  const Outside outside;
  outside.scaffold("chip");
  outside.scaffold("Index");
  CHECK_CONTAINS(
      outside.succeed("$SHUNT --plugin Index/build/libIndex.so --plugin chip/build/libchip.so check --backend chip"),
      "failing       0");
  outside.succeed("$SHUNT --plugin Index/build/libIndex.so --plugin chip/build/libchip.so check --backend Index mm");
  outside.succeed("meson test -C chip/build program && PKG_CONFIG_PATH=/elsewhere meson setup chip/other chip");

  const auto after = [&](const std::string& edit) {
    outside.succeed(format("sed '{}' good.cpp >chip/kernels.cpp && meson compile -C chip/build", edit));
    const auto [status, output] =
        outside.attempt("$SHUNT --plugin chip/build/libchip.so check --backend chip --timeout 2 mm");
    CHECK(status == 1);
    CHECK_CONTAINS(output, "operators on chip");
    return output;
  };
  outside.succeed("cp chip/kernels.cpp good.cpp");
  CHECK_CONTAINS(after("s/column \\* matrix.stride(1)/column/"), "mm on (f32[2,3], f32[3,4]), strided: in tensor 0");
  const std::string replay = "$SHUNT --plugin chip/build/libchip.so run shunt-failures/mm-1.json --backend ";
  CHECK(outside.succeed(replay + "chip") != outside.succeed(replay + "cpu"));
  CHECK_CONTAINS(after("s/j < result.size(1)/j <= result.size(1)/"),
                 "it wrote to byte 32 of result 0, outside its elements");
  CHECK_CONTAINS(after("s/float sum = 0;/float sum = *static_cast<volatile float*>(nullptr);/"),
                 "it crashed (Segmentation fault)");

  outside.succeed("sed 's/const Tensor& mat2/Tensor mat2/' good.cpp >chip/kernels.cpp");
  CHECK_CONTAINS(outside.attempt("meson compile -C chip/build").output, "multiply");
  outside.succeed("sed -i 's/mm:/mmm:/' chip/kernels.yaml");
  CHECK_CONTAINS(outside.attempt("meson compile -C chip/build").output, "did you mean");
}

TEST_CASE("new-backend refuses a bad name, and a folder that has files", "[installed]") {
  const Outside outside;
  for (const char* name : {"cpu", "Autograd", "my-chip", "2x", "''"})
    CHECK(outside.attempt(format("$SHUNT new-backend {} made; test ! -e made", name)).status == 0);
  CHECK_CONTAINS(outside.attempt("$SHUNT new-backend chip .").output, "exists already");
}

// Each block that opens with a file's name is added to that file.
TEST_CASE("the tutorial's code compiles and passes", "[installed]") {
  const Outside outside;
  outside.succeed("$SHUNT new-backend chip chip && cp \"$SOURCE/docs/tutorial.md\" .");
  const std::string page = outside.read("tutorial.md");
  const std::regex opening("```\\w+\n(?://|#) Add to (\\S+)\n");
  int blocks = 0;
  for (auto match = std::sregex_iterator(page.begin(), page.end(), opening); match != std::sregex_iterator();
       ++match, ++blocks) {
    const std::size_t start = match->position() + match->length();
    const std::string file = "chip/" + match->str(1);
    outside.write(file, outside.read(file) + page.substr(start, page.find("```", start) - start));
  }
  CHECK(blocks == 2);
  CHECK_CONTAINS(outside.succeed("cd chip && meson setup build && meson compile -C build && $SHUNT --plugin "
                                 "build/libchip.so check --backend chip tanh"),
                 "native        3");
}

TEST_CASE("the demo builds through pkg-config, shared and static", "[installed]") {
  const Outside outside;
  outside.succeed(
      kCopyDemo + kFindPc +
      "for file in *.cpp; do $CXX -c $file $(pkg-config --cflags shunt) || exit; done && "
      "$CXX *.o -o shared -lz $(pkg-config --libs shunt) && $CXX *.o -o static -lz $(pkg-config --libs shunt-static)");
  CHECK(outside.succeed("ldd static").find("libshunt") == std::string::npos);
  outside.check_demo("./shared");
  outside.check_demo("./static");
}

TEST_CASE("the demo builds through CMake", "[installed]") {
  const Outside outside;
  outside.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.16)
    project(demo CXX)
    find_package(shunt 0.1 REQUIRED)
    add_executable(demo main.cpp training.cpp fashion_mnist.cpp)
    target_link_libraries(demo shunt::shunt z))");
  outside.succeed(kCopyDemo + "cmake -B build -G Ninja -DCMAKE_PREFIX_PATH=\"$PREFIX\" && cmake --build build");
  outside.check_demo("build/demo");
}

// It builds all of the last commit, so it runs only by name.
TEST_CASE("the demo builds with shunt as a subproject from a git URL", "[.subproject]") {
  const Outside outside;
  outside.write("meson.build", R"(project('demo', 'cpp', default_options: 'cpp_std=c++20')
executable('demo', 'main.cpp', 'training.cpp', 'fashion_mnist.cpp', dependencies: [dependency('shunt'), dependency('zlib')]))");
  outside.succeed(kCopyDemo + R"(mkdir subprojects &&
    printf '[wrap-git]\nurl = file://%s\nrevision = HEAD\n[provide]\ndependency_names = shunt\n' "$SOURCE" >subprojects/shunt.wrap &&
    meson setup build && meson compile -C build demo)");
  outside.check_demo("build/demo");
}

}  // namespace shunt
