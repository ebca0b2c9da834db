// Lets a kernel be launched while the one before it still runs. NVRTC reads this too, so it includes nothing.
#pragma once

namespace shunt::cuda {

// Every kernel calls this before it touches memory. It returns when all earlier work on the stream is done.
__device__ __forceinline__ void await_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace shunt::cuda
