// The `shunt` command's flags.
#include <exception>
#include <filesystem>
#include <iostream>

#include <CLI/CLI.hpp>

#include <shunt/backends/cpu/threads.h>
#include <shunt/dispatcher/plugin.h>
#include <shunt/dispatcher/trace.h>
#include <shunt/graph/files.h>
#include <shunt/graph/profiler.h>
#include <shunt/ops/fallback/cpu_fallback.h>

#include "commands.h"

namespace {

int run_command(int argc, char** argv) {
  CLI::App app("Runs tensor programs, and shows how operators are dispatched.", "shunt");
  app.require_subcommand(1)->fallthrough();
  app.set_version_flag("--version", SHUNT_VERSION);
  app.add_flag_callback(
      "--trace", [] { shunt::set_tracing(true); }, "Log each call's route through the layers to standard error");
  app.add_option_function<int>("--threads", shunt::set_num_threads, "Threads for one operator (default: all cores)");

  std::vector<std::string> plugins;
  app.add_option("--plugin", plugins, "Load this plug-in first; may be repeated")->allow_extra_args(false);

  std::string path;
  std::string backend = "cpu";
  std::string functionalize;
  CLI::App* run = app.add_subcommand("run", "Run programs, and print a line of JSON for each");
  run->add_option("file", path,
                  "A .json file with one program; a .jsonl file, or -, with one on each line; or a .pt2 model")
      ->required();
  run->add_option("--backend", backend, "Where the tensors live")->capture_default_str();
  CLI::Option* compile = run->add_flag("--compile")->description("Capture each program as graphs, and run those");
  std::string dot_path;
  std::string saved_path;
  run->add_option("--dot", dot_path, "Draw the last program's graphs in this Graphviz file")->needs(compile);
  run->add_option("--save", saved_path, "Save the last program's forward graph as a program in this file")
      ->needs(compile);
  run->add_option("--functionalize", functionalize, "Remove mutation, and keep views or make them copies")
      ->check(CLI::IsMember({"views", "copies"}))
      ->excludes(compile);

  std::string inputs;
  std::string outputs;
  run->add_option("--inputs", inputs, "A safetensors file with the model's inputs, under their names in the export");
  run->add_option("--outputs", outputs, "The safetensors file to write the model's outputs to (default: print them)");
  std::string profile_path;
  run->add_option("--profile", profile_path, "Write a trace for Perfetto to this file, and a table to standard error");

  std::string word;
  CLI::App* ops = app.add_subcommand("ops", "List operators");
  ops->add_option("word", word, "Only those whose name or description has this");

  const CLI::Option* primitives =
      ops->add_flag("--primitives")->description("Only those that a backend needs kernels for");

  const CLI::Option* nested = ops->add_flag("--nested")->description("A table of those that take nested tensors");

  std::string name;
  std::vector<std::string> keys;
  bool as_json = false;
  CLI::App* explain = app.add_subcommand("explain", "Show which kernel serves each dispatch key of an operator");
  CLI::Option* named = explain->add_option("operator", name, "Such as add.Tensor");
  const CLI::Option* what_if =
      explain->add_option("--what-if", keys, "Instead, a scratch operator with kernels under these keys")
          ->delimiter(',')
          ->excludes(named);
  explain->add_flag("--json", as_json, "Print an object: each key, and the registration that serves it or null");
  CLI::App* check = app.add_subcommand("check", "Check kernels on their operators' samples");
  CLI::App* what = check->add_option_group("What to check")->require_option(1);
  const CLI::Option* compliance =
      what->add_flag("--compliance")->description("Report composite kernels that do what their alias keys forbid");
  CLI::Option* checked =
      what->add_option("--backend", backend, "Compare this backend's results and gradients with the CPU's");
  check->add_option("word", word, "Only operators with this in their names");
  const CLI::Option* bench =
      check->add_flag("--bench")->description("Instead, time each kernel beside the CPU's")->needs(checked);
  shunt::tools::CheckOptions checking{.failures = "shunt-failures", .patience = 120, .in_process = false};
  check->add_option("--failures", checking.failures, "The folder for programs that replay failures")
      ->capture_default_str();
  check->add_option("--timeout", checking.patience, "Seconds after which one call counts as hung")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  check->add_option("--part", checking.part, "Only this part of so many, as in 2/8")
      ->delimiter('/')
      ->check(CLI::PositiveNumber);
  check->add_flag("--in-process", checking.in_process, "For a debugger: run no kernel in a process of its own");

  CLI::App* scaffold = app.add_subcommand("new-backend", "Write a Meson project with a backend that works");
  scaffold->add_option("name", name, "Such as chip")->required();
  scaffold->add_option("folder", path, "A new or empty folder")->required();
  CLI11_PARSE(app, argc, argv);

  const auto load_plugins = [&] {
    for (const std::string& plugin : plugins) shunt::load_plugin(std::filesystem::absolute(plugin));
    return shunt::Device(backend);
  };
  if (checked->count() > 0 && bench->count() == 0) {
    checking.open = load_plugins;
    checking.word = word;
    return shunt::tools::check_backend(checking);
  }
  const shunt::Device device = load_plugins();
  if (scaffold->parsed()) return shunt::tools::new_backend(name, path);
  if (nested->count() > 0) return shunt::tools::list_nested();
  if (ops->parsed())
    return primitives->count() > 0 ? shunt::tools::list_primitives() : shunt::tools::list_operators(word);
  if (compliance->count() > 0) return shunt::tools::check_compliance(word);
  if (bench->count() > 0) return shunt::tools::time_kernels(device, word);
  if (what_if->count() > 0) return shunt::tools::explain_what_if(keys, as_json);
  if (explain->parsed()) {
    if (name.empty()) shunt::fail("explain needs an operator, such as add.Tensor, or --what-if");
    return shunt::tools::explain(shunt::Operator::find(name), as_json);
  }
  shunt::RunMode mode{device};
  if (!functionalize.empty())
    mode.functionalize = functionalize == "views" ? shunt::Remove::Mutations : shunt::Remove::MutationsAndViews;
  mode.compile = compile->count() > 0;
  if (!dot_path.empty() || !saved_path.empty())
    mode.inspect = [&](const shunt::Capture& capture) { shunt::tools::write_graphs(capture, dot_path, saved_path); };
  std::optional<shunt::Profiler> profiler;
  if (!profile_path.empty()) profiler.emplace();
  const bool is_model = path.ends_with(".pt2");
  if (!is_model && !(inputs + outputs).empty()) shunt::fail("--inputs and --outputs are for a .pt2 model");
  const int status =
      is_model ? shunt::tools::run_model(path, inputs, outputs, mode) : shunt::tools::run_programs(path, mode);
  if (profiler) {
    shunt::write_file(profile_path, profiler->trace());
    std::cerr << profiler->table() << to_string(shunt::fallback_report());
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  try {
    return run_command(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "shunt: " << error.what() << '\n';
    return 1;
  }
}
