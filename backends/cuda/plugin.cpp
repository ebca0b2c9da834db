// What loading the plug-in registers. No CUDA call is made until a device is used.
#include <shunt/backends/cuda/pointwise/pointwise.h>
#include <shunt/backends/cuda/replayed.h>
#include <shunt/backends/cuda/runtime/gpu.h>
#include <shunt/dispatcher/plugin.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

class DeviceMemory final : public Allocator {
 public:
  void* allocate(std::size_t bytes, int device_index) override { return Gpu::of(device_index).allocate(bytes); }
  void free(void* data, std::size_t /*bytes*/, int device_index) noexcept override {
    Gpu::of(device_index).allocator.free(data);
  }
};

Registration start() {
  const Backend backend =
      register_backend({.name = "CUDA", .allocator = std::make_shared<DeviceMemory>(), .synchronize = [](int index) {
                          Gpu::of(index).synchronize();
                        }});
  Registration all = register_operators();
  all += register_pointwise(backend, make_pointwise);
  all += register_compiler(backend, {compile_graph});
  return all;
}

}  // namespace
}  // namespace shunt::cuda

extern "C" const shunt::Plugin shunt_plugin{.start = shunt::cuda::start};
