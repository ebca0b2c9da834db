// shunt-gen: operator records in YAML to C++.
#include <exception>
#include <filesystem>
#include <iostream>
#include <set>

#include <CLI/CLI.hpp>

#include "emitters.h"
#include "expression.h"
#include "reader.h"

namespace {

std::vector<std::string> files_among(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (!std::filesystem::is_directory(path)) {
      files.push_back(path);
      continue;
    }
    std::set<std::string> inside;
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      if (entry.path().extension() == ".yaml") inside.insert(entry.path());
    }
    if (inside.empty()) shunt::fail("shunt-gen: the folder '{}' has no .yaml file", path);
    files.insert(files.end(), inside.begin(), inside.end());
  }
  return files;
}

int generate(int argc, char** argv) {
  using namespace shunt::codegen;
  std::vector<std::string> paths;
  std::vector<std::string> backends;
  std::string folder;
  std::string name;
  std::string kernels;
  bool operators = false;
  bool reference = false;
  CLI::App app("Turns operator records in YAML into C++. It rewrites only the files that change.", "shunt-gen");
  app.add_option("yaml", paths, "The files of records, or folders of them")->required();
  app.add_option("--out", folder, "The folder to write to")->required();
  app.add_option("--name", name, "Names the files, and the function register_NAME()")->required();
  app.add_flag("--operators", operators, "Write NAME.h, NAME_composites.h, and STEM_operators.cpp for each YAML file");
  app.add_option(
         "--backend", backends,
         "For a key such as CPU, write NAME_cpu.h and NAME_cpu.cpp; for CPU also STEM_cpu_elements.cpp and .inc")
      ->allow_extra_args(false);
  app.add_option("--kernels", kernels, "The same for the backend whose kernels this file lists");
  app.add_flag("--reference", reference, "Write NAME.md");
  CLI11_PARSE(app, argc, argv);

  std::vector<std::string> keys = backends;
  keys.push_back(name);
  for (const std::string& word : keys) {
    if (!is_identifier(word))
      shunt::fail("shunt-gen: '{}' becomes a name in C++, so use letters, digits and '_'", word);
  }
  keys.back() = "CPU";
  Model model = read_model(files_among(paths), keys);
  if (!kernels.empty()) backends.push_back(read_kernels(kernels, model));
  Output output(folder);
  if (operators) {
    emit_headers(model, name, output);
    emit_definitions(model, name, output);
  }
  for (const std::string& backend : backends) emit_backend(model, name, backend, output);
  if (reference) emit_reference(model, name, output);
  output.write();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return generate(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
