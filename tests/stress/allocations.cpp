#include "allocations.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include <malloc.h>

// The thread sanitizer has its own, which cannot be replaced.
#ifndef __SANITIZE_THREAD__
namespace {

using namespace shunt::allocations;

void* allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) noexcept {
  void* block = nullptr;
  if (bytes > largest || --allowed < 0 ||
      posix_memalign(&block, std::max(static_cast<std::size_t>(alignment), sizeof(void*)), bytes) != 0)
    return nullptr;
  bytes_in_use += static_cast<std::int64_t>(malloc_usable_size(block));
  bytes_ever += static_cast<std::int64_t>(bytes);
  return block;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

void release(void* block) noexcept {
  bytes_in_use -= static_cast<std::int64_t>(malloc_usable_size(block));
  std::free(block);
}

}  // namespace

using Alignment = std::align_val_t;

void* operator new(std::size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(std::size_t bytes, Alignment alignment) { return or_throw(allocate(bytes, alignment)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return allocate(bytes); }
void* operator new(std::size_t bytes, Alignment alignment, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes, alignment);
}

void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { release(block); }
void operator delete(void* block, Alignment /*alignment*/) noexcept { release(block); }
void operator delete(void* block, std::size_t /*bytes*/, Alignment /*alignment*/) noexcept { release(block); }
#endif
