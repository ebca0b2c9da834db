// How a kernel reports bad data, such as an index out of range, without ending the CUDA context as a trap would.
// The host compiler, nvcc and NVRTC all read this.
#pragma once

namespace shunt::cuda {

// In host memory.
struct FaultReport {
  const char* pattern;  // Written last.
  long first;
  long second;
  long third;
};

struct Alarm {
#ifdef __CUDACC__
  // The kernel must then go on without touching memory that it should not. Only the first fault is kept.
  __device__ void raise(long first = 0, long second = 0, long third = 0) const {
    if (atomicExch(raised, 1) != 0) return;
    report->first = first;
    report->second = second;
    report->third = third;
    __threadfence_system();
    report->pattern = pattern;
  }
#endif

  int* raised;
  volatile FaultReport* report;
  const char* pattern;  // A host address: the message, with `{}` for each number.
};

}  // namespace shunt::cuda
