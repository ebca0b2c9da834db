// `shunt check --bench`.
#include <algorithm>
#include <chrono>
#include <iostream>

#include <fmt/format.h>

#include <shunt/ops/check/compare.h>
#include <shunt/ops/check/samples.h>
#include <shunt/ops/fallback/cpu_fallback.h>

#include "commands.h"

namespace shunt::tools {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

constexpr int64_t kLargeElements = 1 << 18;
constexpr Microseconds kShortestBatch{2000};

// Of one call, in the fastest of three batches.
double time_on(Device device, const Operator& op, const Values& host) {
  const Values arguments = on_device(op, host, device);
  const auto time = [&](int64_t calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < calls; ++i) op(arguments);
    synchronize(device);
    return Microseconds(std::chrono::steady_clock::now() - start);
  };
  time(1);
  int64_t calls = 1;
  while (time(calls) < kShortestBatch) calls *= 2;
  return std::min({time(calls), time(calls), time(calls)}).count() / static_cast<double>(calls);
}

}  // namespace

int time_kernels(Device device, const std::string& word) {
  std::vector<const Operator*> chosen = Operator::all();
  std::erase_if(chosen, [&](const Operator* op) {
    return op->traits().samples.empty() || (word.empty() ? how_served(*op, device.backend()) != Served::Natively
                                                         : op->name().find(word) == std::string::npos);
  });
  if (chosen.empty())
    word.empty() ? fail("{} has no kernel of its own; name the operators to time", device)
                 : fail("no operator has '{}' in its name", word);
  std::cout << fmt::format("{:<36}{:<44}{:>14}{:>14}\n", "Operator", "Tensors", format("{} us", device), "cpu us");
  int status = 0;
  for (const Operator* op : chosen) {
    const std::string& sample = samples_of(*op).front();
    for (const std::optional<Values>& arguments :
         {std::optional(sample_arguments(*op, sample)), enlarged_arguments(*op, sample, kLargeElements)}) {
      if (!arguments) continue;
      std::cout << fmt::format("{:<36}{:<44}", op->name(),
                               join(tensors_of(*arguments), " ", [](const Tensor& tensor) { return summary(tensor); }));
      try {
        std::cout << fmt::format("{:>14.2f}{:>14.2f}\n", time_on(device, *op, *arguments),
                                 time_on(kCPU, *op, *arguments))
                  << std::flush;
      } catch (const Error& error) {
        std::cout << error.what() << '\n';
        status = 1;
      }
    }
  }
  return status;
}

}  // namespace shunt::tools
