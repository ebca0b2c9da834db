// The `shunt` command's flags.
#include <exception>
#include <filesystem>
#include <iostream>

#include <CLI/CLI.hpp>

#include <shunt/backends/cpu/threads.h>
#include <shunt/dispatcher/plugin.h>
#include <shunt/dispatcher/trace.h>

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
  run->add_option("file", path, "A .json file with one program; a .jsonl file, or -, with one on each line")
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
  what->add_option("--backend", backend, "Compare this backend's results and gradients with the CPU's");
  check->add_option("word", word, "Only operators with this in their names");
  CLI11_PARSE(app, argc, argv);

  for (const std::string& plugin : plugins) shunt::load_plugin(std::filesystem::absolute(plugin));
  if (nested->count() > 0) return shunt::tools::list_nested();
  if (ops->parsed())
    return primitives->count() > 0 ? shunt::tools::list_primitives() : shunt::tools::list_operators(word);
  if (compliance->count() > 0) return shunt::tools::check_compliance(word);
  if (check->parsed()) return shunt::tools::check_backend(std::string_view(backend), word);
  if (what_if->count() > 0) return shunt::tools::explain_what_if(keys, as_json);
  if (explain->parsed()) {
    if (name.empty()) shunt::fail("explain needs an operator, such as add.Tensor, or --what-if");
    return shunt::tools::explain(shunt::Operator::find(name), as_json);
  }
  shunt::RunMode mode{std::string_view(backend)};
  if (!functionalize.empty())
    mode.functionalize = functionalize == "views" ? shunt::Remove::Mutations : shunt::Remove::MutationsAndViews;
  mode.compile = compile->count() > 0;
  if (!dot_path.empty() || !saved_path.empty())
    mode.inspect = [&](const shunt::Capture& capture) { shunt::tools::write_graphs(capture, dot_path, saved_path); };
  return shunt::tools::run_programs(path, mode);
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
