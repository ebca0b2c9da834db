#include <iostream>
#include <map>

#include <fmt/format.h>
#include <unistd.h>

#include <shunt/dispatcher/resolution.h>
#include <shunt/ops/check/against_cpu.h>
#include <shunt/ops/check/compliance.h>

#include "commands.h"

namespace shunt::tools {
namespace {

std::string_view how_served(const Operator& op, Backend backend) {
  const Kernel* kernel = serving_kernel(op, {Layer::Backend, backend});
  if (kernel == nullptr || kernel->is_fallback) return "fallback";
  return kernel->key.composite == Composite::No ? "native" : "composite";
}

}  // namespace

int check_compliance(const std::string& word) {
  int passed = 0;
  int failed = 0;
  for (const Operator* op : Operator::all()) {
    if (op->name().find(word) == std::string::npos || composite_kernels(*op).empty()) continue;
    const std::vector<Violation> violations = shunt::check_compliance(*op);
    for (const Violation& violation : violations) std::cout << to_string(violation) << '\n';
    ++(violations.empty() ? passed : failed);
  }
  if (passed + failed == 0) fail("no operator with a composite kernel has '{}' in its name", word);
  std::cout << format("{} passed, {} failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}

int check_backend(Device device, const std::string& word) {
  // A device that is not there fails here, and not once for each operator.
  synchronize(device);
  std::vector<const Operator*> chosen = Operator::all();
  std::erase_if(chosen, [&](const Operator* op) { return op->name().find(word) == std::string::npos; });
  if (chosen.empty()) fail("no operator has '{}' in its name", word);
  std::map<std::string_view, int> counts{{"native", 0}, {"composite", 0}, {"fallback", 0}, {"failing", 0}};
  int64_t calls = 0;
  for (std::size_t done = 0; const Operator* op : chosen) {
    if (isatty(STDERR_FILENO) != 0) std::cerr << fmt::format("{} of {}: {:<60}\r", ++done, chosen.size(), op->name());
    const Comparison comparison = compare_with_cpu(*op, device);
    calls += comparison.calls;
    for (const std::string& problem : comparison.problems)
      std::cout << problem << std::endl;  // NOLINT(performance-avoid-endl)
    ++counts[comparison.problems.empty() ? how_served(*op, device.backend()) : "failing"];
  }
  std::cout << fmt::format("{:<80}\n", format("{} operators on {}, in {} calls:", chosen.size(), device, calls));
  for (const char* kind : {"native", "composite", "fallback", "failing"})
    std::cout << fmt::format("  {:<10}{:>5}\n", kind, counts[kind]);
  return counts["failing"] == 0 ? 0 : 1;
}

}  // namespace shunt::tools
