#include <atomic>

#include <shunt/backends/cuda/runtime/status.h>
#include <shunt/dispatcher/base/error.h>

namespace shunt::cuda {
namespace {

constinit std::atomic<cudaError_t> kept = cudaSuccess;

}  // namespace

void fail_status(cudaError_t status, Location where) {
  // Or the application's own next check would find it again.
  cudaGetLastError();
  fail("CUDA failed: {} ({}, at {})", cudaGetErrorString(status), cudaGetErrorName(status), where);
}

void check_later(cudaError_t status) noexcept {
  cudaError_t none = cudaSuccess;
  if (status != cudaSuccess) kept.compare_exchange_strong(none, status);
}

void throw_kept_failure() { check(kept.exchange(cudaSuccess)); }

}  // namespace shunt::cuda
