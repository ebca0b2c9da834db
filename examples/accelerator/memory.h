// Two chips, as shunt's devices sim:0 and sim:1.
#pragma once

#include <array>
#include <cstring>

#include <shunt/dispatcher/base/error.h>
#include <shunt/ops/fallback/cpu_fallback.h>

#include "chip.h"

namespace shunt::sim {

using ::sim::Chip;

inline ::sim::Handle handle_of(const void* block) { return reinterpret_cast<::sim::Handle>(block); }

class Memory final : public DeviceMemory {
 public:
  Chip& chip(int index) {
    if (index >= std::ssize(chips_)) fail("there are {} simulated chips, so there is no sim:{}", chips_.size(), index);
    return chips_[index];
  }

  void* allocate(std::size_t bytes, int index) override {
    return reinterpret_cast<void*>(chip(index).allocate(bytes));  // NOLINT(performance-no-int-to-ptr): never read.
  }
  void free(void* block, std::size_t bytes, int index) noexcept override {
    chips_[index].free(handle_of(block), bytes);
  }

  void copy_in(void* block, std::size_t offset, const void* host, std::size_t bytes, int index) override {
    const auto* first = static_cast<const std::byte*>(host);
    chip(index).submit([=, staged = std::vector(first, first + bytes)](Chip::Memory& memory) {
      std::memcpy(memory.at(handle_of(block)).data() + offset, staged.data(), bytes);
    });
  }
  void copy_out(void* host, const void* block, std::size_t offset, std::size_t bytes, int index) override {
    chip(index).submit(
        [=](Chip::Memory& memory) { std::memcpy(host, memory.at(handle_of(block)).data() + offset, bytes); });
    chip(index).wait();
  }

 private:
  std::array<Chip, 2> chips_;
};

}  // namespace shunt::sim
