// The subcommands of `shunt`. Each prints to standard output and gives the exit status.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <shunt/graph/interpreter.h>

namespace shunt::tools {

// `path` is a .json file with one program, or any other file or "-" with one on each line.
int run_programs(const std::string& path, const RunMode& mode);
// An exported model, from one safetensors file to another. Without the second, it prints a line of JSON.
int run_model(const std::string& path, const std::string& inputs, const std::string& outputs, const RunMode& mode);
// An empty path writes nothing.
void write_graphs(const Capture& capture, const std::string& dot_path, const std::string& program_path);

// Those whose name or description has the word.
int list_operators(const std::string& word);
// Those that no composite serves, and so a backend needs kernels for.
int list_primitives();
// In Markdown, by how they take nested tensors.
int list_nested();

// Of the operators with the word in their names.
int check_compliance(const std::string& word);

struct CheckOptions {
  std::function<Device()> open;  // Loads the plug-ins. Each process that runs kernels calls it for itself.
  std::string word;
  std::pair<int, int> part{1, 1};  // Of so many equal ones.
  std::filesystem::path failures;  // The folder for programs that replay them.
  int patience;                    // In seconds, for one call.
  bool in_process;
};
int check_backend(const CheckOptions& options);
// Of the operators with the word in their names or, without one, of those that the backend has kernels for.
int time_kernels(Device device, const std::string& word);

int new_backend(const std::string& name, const std::filesystem::path& folder);

int explain(const Operator& op, bool as_json);
// The same for a scratch operator with a kernel under each of the keys.
int explain_what_if(const std::vector<std::string>& keys, bool as_json);

}  // namespace shunt::tools
