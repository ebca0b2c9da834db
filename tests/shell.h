// Scratch folders and commands, for tests of the programs that users run.
#pragma once

#include <filesystem>
#include <string>

namespace shunt {

class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  struct Outcome {
    int status;
    std::string output;  // Both streams.
  };

  const std::filesystem::path& path() const { return path_; }
  void write(const std::string& name, const std::string& text) const;
  std::string read(const std::string& name) const;
  // In this folder. $BUILD is the build folder, $SOURCE the project's, and $CXX the compiler.
  Outcome run(const std::string& command) const;

 private:
  std::filesystem::path path_;
};

}  // namespace shunt
