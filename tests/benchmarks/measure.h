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
#include <ATen/detail/CUDAHooksInterface.h>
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

// Where the tensors live.
inline lib::TensorOptions place;
inline bool on_gpu = false;

inline lib::Tensor normal(lib::IntArrayRef sizes) { return lib::randn(sizes, place); }

inline void wait_for_device() {
#ifdef PEER
  if (on_gpu) at::detail::getCUDAHooks().deviceSynchronize(0);
#else
  if (on_gpu) shunt::synchronize(*place.device_opt());
#endif
}

// Prints "name nanoseconds-per-call bytes-moved": the fastest of nine batches of 8 ms or more, since a busy neighbour
// only adds time. A batch ends when the device has done its work.
template <class F>
void measure(const std::string& name, const F& f, double bytes = 0) {
  if (name.find(filter) == std::string::npos) return;
  const auto batch = [&](std::int64_t n) {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t i = 0; i < n; ++i) f();
    wait_for_device();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  };
  f();
  batch(1);
  std::int64_t n = 1;
  while (batch(n) < 8e6) n *= 2;
  double best = 1e300;
  for (int i = 0; i < 9; ++i) best = std::min(best, batch(n) / static_cast<double>(n));
  std::printf("%s %.2f %.0f\n", name.c_str(), best, bytes);
}

// libtorch has nothing of the kind, and runs it eagerly.
template <class F>
auto captured(const F& f) {
#ifdef PEER
  return f;
#else
  return shunt::compile(f);
#endif
}

template <class F>
void measure_step(const std::string& name, const F& step) {
  measure("train/" + name, step);
  measure("captured/" + name, captured(step));
}

// `off` moves the shapes off their round sizes, so that nothing is tuned to them.
void measure_workloads(std::int64_t off);
void measure_variety(std::int64_t off);
void measure_products(std::int64_t off);
void measure_gpu(std::int64_t off);
void measure_capture(std::int64_t off);
void measure_nested(std::int64_t off);
void measure_dispatch();
void measure_functionalization();
