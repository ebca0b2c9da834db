// All that a backend needs to run every operator: its memory, and a way through the CPU for what it has no kernel for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/value.h>

namespace shunt {

// A block is whatever `allocate` gave: the host never reads it, nor adds to it. Copies come after all earlier work on
// that device, and are done with the host's memory when they return.
class DeviceMemory : public Allocator {
 public:
  virtual void copy_in(void* block, std::size_t offset, const void* host, std::size_t bytes, int device_index) = 0;
  virtual void copy_out(void* host, const void* block, std::size_t offset, std::size_t bytes, int device_index) = 0;
};

enum class FallBack : std::uint8_t {
  AfterComposites,   // Only primitives go to the CPU, so each kernel that the backend has serves all that it can.
  BeforeComposites,  // So does whatever the CPU has a kernel for, in one trip. Register the backend's kernels first.
};

// The backend's allocator must be a DeviceMemory.
Registration register_cpu_fallback(Backend backend, FallBack when = FallBack::AfterComposites,
                                   Location where = Location::current());

// For the cases that a backend's own fill does not cover: `fill_on_cpu("mm", {self, mat2, result})`.
void fill_on_cpu(std::string_view name, const Values& arguments_and_results);

enum class Served : std::uint8_t { Natively, ByComposite, ByFallback };
Served how_served(const Operator& op, Backend backend);

struct FellBack {
  Backend backend;
  const Operator* op;
  std::int64_t calls;
  double seconds;
};

// The dearest first, since the process began or the last `clear`. Plain copies to and from a device are not in it.
std::vector<FellBack> fallback_report(bool clear = false);
// As a table. Empty if nothing fell back.
std::string to_string(const std::vector<FellBack>& report);

}  // namespace shunt
