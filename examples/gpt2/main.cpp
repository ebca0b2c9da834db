// Continues a text with GPT-2's likeliest tokens.
#include <chrono>
#include <cstdio>
#include <iostream>

#include <CLI/CLI.hpp>

#include "gpt2.h"
#include "tokenizer.h"

int main(int argc, char** argv) try {
  std::string folder;
  std::string prompt;
  std::string backend = "cpu";
  int64_t most = 40;
  bool as_numbers = false;
  CLI::App app("Continues a text with GPT-2.");
  app.add_option("folder", folder, "With config.json, model.safetensors, vocab.json and merges.txt")->required();
  app.add_option("prompt", prompt, "The text to continue")->required();
  app.add_option("--tokens", most, "How many to add, at most")->capture_default_str()->check(CLI::PositiveNumber);
  app.add_option("--backend", backend, "Where the tensors live")->capture_default_str();
  app.add_option_function<int>("--threads", shunt::set_num_threads, "Threads for one operator (default: all cores)");
  app.add_flag("--numbers", as_numbers, "Print the tokens' numbers, and not their text");
  CLI11_PARSE(app, argc, argv);

  const Tokenizer tokenizer(folder);
  Gpt2 model(folder, shunt::Device(backend));
  const auto print = [&](int64_t token) {
    std::cout << (as_numbers ? shunt::format("{} ", token) : tokenizer.decode(token)) << std::flush;
  };
  const std::vector<int64_t> given = tokenizer.encode(prompt);
  auto token = model.read(given).argmax().item<int64_t>();
  std::ranges::for_each(given, print);
  print(token);

  const auto start = std::chrono::steady_clock::now();
  int64_t steps = 0;
  for (; steps + 1 < most && model.room() > 0 && token != model.end_of_text(); ++steps) {
    token = model.read({token}).argmax().item<int64_t>();
    print(token);
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << '\n' << std::flush;
  if (steps > 0) std::fprintf(stderr, "%.1f tokens a second\n", static_cast<double>(steps) / time.count());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
