// Host memory in 64-byte aligned blocks, reused by size class: small ones from a list of the calling thread,
// large ones from one shared cache. Both are bounded, and the process's malloc stays as it is.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace shunt::pool {

inline constexpr std::size_t kAlignment = 64;

// Classes step by 64 bytes up to 512, then by a quarter of each power of two.
constexpr std::size_t size_class(std::size_t bytes) {
  if (bytes <= 512) return (bytes - 1) / 64;
  const auto width = static_cast<std::size_t>(std::bit_width(bytes - 1));
  return (4 * (width - 9)) + ((bytes - 1) >> (width - 3));
}

inline constexpr std::size_t kLargestSmall = 32 << 10;

struct FreeList {
  void* first;
  std::int32_t room;  // How many more blocks it may keep: 0 before the thread's first release and after its end.
};
using FreeLists = std::array<FreeList, size_class(kLargestSmall) + 1>;
[[gnu::tls_model("initial-exec")]] extern constinit thread_local FreeLists free_lists;

void* allocate_slowly(std::size_t bytes);
void release_slowly(void* block, std::size_t bytes) noexcept;

// `bytes` is at least 1. Throws an Error if the system has no memory to give.
inline void* allocate(std::size_t bytes) {
  if (bytes <= kLargestSmall) {
    FreeList& list = free_lists[size_class(bytes)];
    if (void* block = list.first) [[likely]] {
      list.first = *static_cast<void**>(block);
      ++list.room;
      return block;
    }
  }
  return allocate_slowly(bytes);
}

// Any thread may release a block, with the size that was asked for.
inline void release(void* block, std::size_t bytes) noexcept {
  if (bytes <= kLargestSmall) {
    FreeList& list = free_lists[size_class(bytes)];
    if (list.room > 0) [[likely]] {
      *static_cast<void**>(block) = list.first;
      list.first = block;
      --list.room;
      return;
    }
  }
  release_slowly(block, bytes);
}

// For standard containers.
template <class T>
struct Allocator {
  using value_type = T;
  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>& /*other*/) {}
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
  static constexpr std::size_t bytes(std::size_t count) { return (count * sizeof(T)) + (count == 0 ? 1 : 0); }
  T* allocate(std::size_t count) { return static_cast<T*>(pool::allocate(bytes(count))); }
  void deallocate(T* block, std::size_t count) { release(static_cast<void*>(block), bytes(count)); }
  bool operator==(const Allocator&) const = default;
};

template <class T>
using Vector = std::vector<T, Allocator<T>>;

}  // namespace shunt::pool
