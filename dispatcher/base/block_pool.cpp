#include <algorithm>
#include <atomic>
#include <mutex>
#include <new>
#include <utility>

#include <sys/mman.h>

#include <shunt/dispatcher/base/block_pool.h>
#include <shunt/dispatcher/base/error.h>

namespace shunt::pool {

constinit thread_local FreeLists free_lists{};

namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool kReuse = false;  // A reused block would hide a use after free.
#else
constexpr bool kReuse = true;
#endif

constexpr std::size_t kBytesPerFreeList = 256 << 10;
constexpr std::size_t kCachedBytes = 512 << 20;
constexpr std::size_t kCachedBlocks = 256;
constexpr std::size_t kHugePage = 2 << 20;
constexpr std::size_t kLargestBlock = std::size_t{1} << 47;

constexpr std::size_t class_bytes(std::size_t index) {
  return index < 8 ? 64 * (index + 1) : (5 + (index % 4)) << (5 + (index / 4));
}
static_assert(class_bytes(size_class(512)) == 512 && class_bytes(size_class(513)) == 640);
static_assert(class_bytes(size_class(kLargestSmall)) == kLargestSmall);

// The system's aligned allocations are slow and leave gaps, so a block lies inside a plain one, after a pointer to
// that.
void* from_system(std::size_t bytes) {
  if (!kReuse) return ::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
  const std::size_t alignment = bytes >= 2 * kHugePage ? kHugePage : kAlignment;
  // Large blocks begin at different places in a page, so that a loop over several uses different sets of the cache.
  static constinit std::atomic<std::size_t> large_blocks = 0;
  const std::size_t stagger = bytes > kLargestSmall ? ++large_blocks * 21 % 64 * kAlignment : 0;
  auto* start = static_cast<std::byte*>(::operator new(alignment + stagger + bytes, std::nothrow));
  if (start == nullptr) return nullptr;
  std::byte* aligned = start + (alignment - (reinterpret_cast<std::uintptr_t>(start) % alignment));
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(aligned, bytes, MADV_HUGEPAGE);
#endif
  reinterpret_cast<void**>(aligned + stagger)[-1] = start;
  return aligned + stagger;
}

void to_system(void* block) {
  kReuse ? ::operator delete(static_cast<void**>(block)[-1]) : ::operator delete(block, std::align_val_t{kAlignment});
}

// Opens this thread's lists, and empties and closes them when the thread ends.
struct FreeListsOwner {
  FreeListsOwner() {
    for (std::size_t i = 0; i < free_lists.size(); ++i) {
      free_lists[i].room = kReuse ? static_cast<std::int32_t>(kBytesPerFreeList / class_bytes(i)) : 0;
    }
  }
  ~FreeListsOwner() {
    for (FreeList& list : free_lists) {
      while (list.first != nullptr) to_system(std::exchange(list.first, *static_cast<void**>(list.first)));
      list.room = 0;
    }
  }
};

// Fresh pages cost more than most kernels, so large blocks wait here; the oldest go first.
class LargeCache {
 public:
  void* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = count_; i-- > 0;) {
      if (blocks_[i].bytes == bytes) return remove(i);
    }
    return nullptr;
  }

  void keep(void* memory, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    while (count_ == kCachedBlocks || bytes_ + bytes > kCachedBytes) to_system(remove(0));
    blocks_[count_++] = {memory, bytes};
    bytes_ += bytes;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    while (count_ > 0) to_system(remove(count_ - 1));
  }

 private:
  struct Block {
    void* memory;
    std::size_t bytes;
  };

  void* remove(std::size_t index) {
    const Block block = blocks_[index];
    std::shift_left(blocks_.begin() + index, blocks_.begin() + count_--, 1);
    bytes_ -= block.bytes;
    return block.memory;
  }

  std::mutex mutex_;
  std::array<Block, kCachedBlocks> blocks_{};
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

constinit LargeCache large_cache;

}  // namespace

void* allocate_slowly(std::size_t bytes) {
  if (bytes <= kLargestBlock) {
    const std::size_t rounded = kReuse ? class_bytes(size_class(bytes)) : bytes;
    if (void* block = bytes > kLargestSmall ? large_cache.take(rounded) : nullptr) return block;
    if (void* block = from_system(rounded)) return block;
    large_cache.clear();
    if (void* block = from_system(rounded)) return block;
  }
  fail("out of memory: cannot allocate {} bytes", bytes);
}

void release_slowly(void* block, std::size_t bytes) noexcept {
  static thread_local const FreeListsOwner owner;
  const std::size_t rounded = class_bytes(size_class(bytes));
  if (kReuse && bytes > kLargestSmall && rounded <= kCachedBytes) {
    large_cache.keep(block, rounded);
  } else {
    to_system(block);
  }
}

}  // namespace shunt::pool
