// The benchmarks are one source, built twice: against libtorch (-DPEER) and against shunt.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>

#ifdef PEER
#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>
#include <c10/core/InferenceMode.h>
namespace lib = at;
using c10::InferenceMode;
#else
#include <shunt/shunt.h>
namespace lib = shunt;
using shunt::InferenceMode;
#endif

// Only the workloads with this in their names are run.
inline std::string filter;

// Prints "name nanoseconds-per-call": the fastest of nine batches of 8 ms or more, since a busy neighbour only adds
// time.
template <class F>
void measure(const std::string& name, const F& f) {
  if (name.find(filter) == std::string::npos) return;
  const auto batch = [&](std::int64_t n) {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t i = 0; i < n; ++i) f();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  };
  f();
  std::int64_t n = 1;
  while (batch(n) < 8e6) n *= 2;
  double best = 1e300;
  for (int i = 0; i < 9; ++i) best = std::min(best, batch(n) / static_cast<double>(n));
  std::printf("%s %.2f\n", name.c_str(), best);
}

// `off` moves the shapes off their round sizes, so that nothing is tuned to them.
void measure_workloads(std::int64_t off);
void measure_variety(std::int64_t off);
void measure_products(std::int64_t off);
void measure_dispatch();
void measure_functionalization();
