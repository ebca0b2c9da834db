#include <algorithm>
#include <cstdlib>
#include <mutex>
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

// Opens this thread's lists, and empties and closes them when the thread ends.
struct FreeListsOwner {
  FreeListsOwner() {
    for (std::size_t i = 0; i < free_lists.size(); ++i) {
      free_lists[i].room = kReuse ? static_cast<std::int32_t>(kBytesPerFreeList / class_bytes(i)) : 0;
    }
  }
  ~FreeListsOwner() {
    for (FreeList& list : free_lists) {
      while (list.first != nullptr) std::free(std::exchange(list.first, *static_cast<void**>(list.first)));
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
    while (count_ == kCachedBlocks || bytes_ + bytes > kCachedBytes) std::free(remove(0));
    blocks_[count_++] = {memory, bytes};
    bytes_ += bytes;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    while (count_ > 0) std::free(remove(count_ - 1));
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

void* from_system(std::size_t bytes) {
  const bool huge = bytes >= 2 * kHugePage;
  void* block = nullptr;
  if (posix_memalign(&block, huge ? kHugePage : kAlignment, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (huge) madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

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
    std::free(block);
  }
}

}  // namespace shunt::pool
