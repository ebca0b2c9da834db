// Turning what CUDA's calls return into errors.
#pragma once

#include <cuda_runtime_api.h>

#include <shunt/dispatcher/base/location.h>

namespace shunt::cuda {

[[noreturn]] void fail_status(cudaError_t status, Location where);

inline void check(cudaError_t status, Location where = Location::current()) {
  if (status != cudaSuccess) fail_status(status, where);
}

// For destructors: the first failure is kept for `throw_kept_failure`, which every wait calls.
void check_later(cudaError_t status) noexcept;
void throw_kept_failure();

}  // namespace shunt::cuda
