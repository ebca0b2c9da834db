#include "output.h"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "cpp.h"

namespace shunt::codegen {

// A file may be all one line.
constexpr int kWidestIndent = 200;

void OutputFile::append(const std::string& lines) {
  text_.append(lines) += '\n';
  lines_ += 1 + static_cast<int>(std::ranges::count(lines, '\n'));
}

void OutputFile::rule(std::string_view pattern, const Text& expression) {
  const std::size_t hole = pattern.find("{}");
  append(std::string(pattern.substr(0, hole)));
  line("#line {} {}", expression.position.line, string_literal(expression.position.file));
  append(std::string(std::min(expression.position.column - 1, kWidestIndent), ' ') + expression.value);
  line("#line {} {}", lines_ + 2, string_literal(path_.string()));
  append(std::string(pattern.substr(hole + 2)));
}

void OutputFile::write() const {
  std::ifstream old(path_, std::ios::binary);
  if (old && std::string(std::istreambuf_iterator<char>(old), {}) == text_) return;
  const std::filesystem::path draft = path_.string() + ".draft";
  std::ofstream file(draft, std::ios::binary);
  file << text_;
  file.close();
  if (!file) {
    std::filesystem::remove(draft);
    fail("{}: cannot write it", path_.string());
  }
  std::filesystem::rename(draft, path_);
}

OutputFile& Output::source(const std::string& name) {
  OutputFile& file = text(name);
  file.line("// Made by shunt-gen. Edit the YAML, not this.");
  return file;
}

OutputFile& Output::header(const std::string& name) {
  OutputFile& file = source(name);
  file.line("#pragma once\n");
  return file;
}

void Output::write() const {
  std::filesystem::create_directories(folder_);
  for (const OutputFile& file : files_) file.write();
}

void open_namespace(OutputFile& file, const std::string& name) {
  file.line("\nnamespace {} {{", name);
  if (name != "shunt" && !name.starts_with("shunt::")) file.line("using namespace ::shunt;");
  file.line();
}

}  // namespace shunt::codegen
