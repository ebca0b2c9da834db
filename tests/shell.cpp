#include "shell.h"

#include <cstdlib>
#include <fstream>
#include <iterator>

#include <sys/wait.h>

#include <shunt/dispatcher/base/error.h>

namespace shunt {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "shunt-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail("cannot make {}", pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Scratch::write(const std::string& name, const std::string& text) const {
  std::ofstream(path_ / name, std::ios::binary) << text;
}

std::string Scratch::read(const std::string& name) const {
  std::ifstream file(path_ / name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
Scratch::Outcome Scratch::run(const std::string& command) const {
  setenv("BUILD", SHUNT_BUILD_FOLDER, 1);
  setenv("SOURCE", SHUNT_SOURCE_FOLDER, 1);
  setenv("CXX", SHUNT_COMPILER, 1);
  setenv("SCRATCH", path_.c_str(), 1);
  const int status = std::system(("cd \"$SCRATCH\" && (" + command + ") >output.log 2>&1").c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("output.log")};
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace shunt
