// Quick timing, for thousands of cases.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

// In nanoseconds, from the fastest of three batches of half a millisecond or more.
template <class Function>
double fastest(const Function& function) {
  const auto time = [&](int64_t calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < calls; ++i) function();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  };
  function();
  int64_t calls = 1;
  double first = time(calls);
  for (; first < 5e5; first = time(calls)) calls *= 4;
  return std::min({first, time(calls), time(calls)}) / static_cast<double>(calls);
}
