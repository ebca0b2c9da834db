// Generated files: built in memory, and written only once all are complete.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <string_view>

#include "model.h"

namespace shunt::codegen {

class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path) : path_(std::move(path)) {}

  template <class... Parts>
  void line(std::string_view pattern = "", const Parts&... parts) {
    append(format(pattern, parts...));
  }
  // A line with a YAML expression in the place of `{}`. The compiler reports its mistakes in the YAML.
  void rule(std::string_view pattern, const Text& expression);

  // Leaves a file that is up to date alone, so that nothing is rebuilt for it.
  void write() const;

 private:
  void append(const std::string& lines);

  std::filesystem::path path_;
  std::string text_;
  int lines_ = 0;
};

class Output {
 public:
  explicit Output(std::filesystem::path folder) : folder_(std::move(folder)) {}

  OutputFile& text(const std::string& name) { return files_.emplace_back(folder_ / name); }
  OutputFile& source(const std::string& name);
  OutputFile& header(const std::string& name);
  void write() const;

 private:
  std::filesystem::path folder_;
  std::deque<OutputFile> files_;
};

// Begins a namespace in which shunt's names need no prefix.
void open_namespace(OutputFile& file, const std::string& name);

}  // namespace shunt::codegen
