// The least that a backend supplies: memory, copies to and from it, and a way to wait.
#include <cstdlib>
#include <cstring>

#include <shunt/dispatcher/plugin.h>
#include <shunt/ops/fallback/cpu_fallback.h>

#include "operators_scaffold.h"

namespace shunt::scaffold_backend {
namespace {

// A block may be any handle but null: shunt never reads through it. Threads may call these at the same time.
class Memory final : public DeviceMemory {
 public:
  void* allocate(std::size_t bytes, int /*device_index*/) override { return std::malloc(bytes); }
  void free(void* block, std::size_t /*bytes*/, int /*device_index*/) noexcept override { std::free(block); }

  void copy_in(void* block, std::size_t offset, const void* host, std::size_t bytes, int /*device_index*/) override {
    std::memcpy(static_cast<std::byte*>(block) + offset, host, bytes);
  }
  void copy_out(void* host, const void* block, std::size_t offset, std::size_t bytes, int /*device_index*/) override {
    std::memcpy(host, static_cast<const std::byte*>(block) + offset, bytes);
  }
};

// Once kernels return before their work is done, wait for it here, and throw what went wrong.
void wait(int /*device_index*/) {}

Registration start() {
  const Backend backend =
      register_backend({.name = "scaffold", .allocator = std::make_shared<Memory>(), .synchronize = wait});
  Registration all = register_operators();
  all += register_cpu_fallback(backend);
  return all;
}

}  // namespace
}  // namespace shunt::scaffold_backend

extern "C" const shunt::Plugin shunt_plugin{.start = shunt::scaffold_backend::start};
