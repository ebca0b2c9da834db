// One device's memory, reused in the order of its streams. It makes no CUDA call, so it is tested without a GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <shunt/dispatcher/base/block_pool.h>

namespace shunt::cuda {

// A stream, as the allocator sees it. A block that one frees can serve its next call at once, since work on one
// stream runs in order.
class Arena : public std::enable_shared_from_this<Arena> {
 public:
  // Larger blocks go back to the driver's pool, which splits and joins them. It costs more than a small kernel.
  static constexpr std::size_t kLargestCached = 16 << 20;
  static constexpr std::size_t kMostCached = 512 << 20;

  // One that `keeps_all` never gives a block back before its end: a recorded graph still refers to them.
  explicit Arena(bool keeps_all) : keeps_all_(keeps_all) {}
  virtual ~Arena() = default;

 protected:
  // For the destructor of the derived class.
  void give_back_cached() noexcept;

 private:
  friend class CachingAllocator;

  // Null if there is no room.
  virtual void* take(std::size_t bytes) = 0;
  // Once the work that it has now is done.
  virtual void give_back(void* block) noexcept = 0;
  // Its later work waits for the work that the other has now.
  virtual void wait_for(Arena& other) noexcept = 0;
  // Waits for the whole device, so that what any stream has given back can be taken.
  virtual void settle() = 0;

  bool keeps_all_;
  std::size_t cached_bytes_ = 0;
  std::unordered_map<std::size_t, std::vector<void*>> cached_;  // By size.
};

class CachingAllocator {
 public:
  // Without `caches` every block has its exact size and is never reused, so that a memory checker sees each tensor.
  explicit CachingAllocator(bool caches = true) : caches_(caches) {}

  // Null if there is no room even with nothing cached.
  void* allocate(std::size_t bytes, Arena& arena);
  // Work on `arena` touches the block, so it is not reused before that work is done.
  void note_use(void* block, Arena& arena);
  void free(void* block) noexcept;
  bool is_at_home(void* block, const Arena& arena) const;

  void give_back_cached();
  std::size_t bytes_in_use() const;

  // Rounded up by at most a quarter, to a multiple of 256.
  static std::size_t block_size(std::size_t bytes);

 private:
  struct Block {
    std::size_t bytes;
    std::shared_ptr<Arena> home;
    std::vector<std::shared_ptr<Arena>> guests;
  };

  bool may_cache(std::size_t bytes, const Arena& arena) const {
    return arena.keeps_all_ || (caches_ && bytes <= Arena::kLargestCached);
  }
  void* reuse_or_take(std::size_t bytes, Arena& arena);

  const bool caches_;
  mutable std::recursive_mutex mutex_;
  std::unordered_map<void*, Block, std::hash<void*>, std::equal_to<>, pool::Allocator<std::pair<void* const, Block>>>
      in_use_;
  std::size_t bytes_in_use_ = 0;
  std::vector<std::weak_ptr<Arena>> arenas_;
};

}  // namespace shunt::cuda
