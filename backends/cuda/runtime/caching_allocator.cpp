#include <algorithm>
#include <bit>

#include <shunt/backends/cuda/runtime/caching_allocator.h>

namespace shunt::cuda {

void Arena::give_back_cached() noexcept {
  for (const auto& [bytes, blocks] : cached_) {
    for (void* block : blocks) give_back(block);
  }
  cached_.clear();
  cached_bytes_ = 0;
}

std::size_t CachingAllocator::block_size(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 4, 256);
  return (bytes + step - 1) / step * step;
}

void* CachingAllocator::reuse_or_take(std::size_t bytes, Arena& arena) {
  if (const auto found = arena.cached_.find(bytes); found != arena.cached_.end() && !found->second.empty()) {
    void* block = found->second.back();
    found->second.pop_back();
    arena.cached_bytes_ -= bytes;
    return block;
  }
  std::erase_if(arenas_, [](const auto& known) { return known.expired(); });
  if (std::ranges::none_of(arenas_, [&](const auto& known) { return known.lock().get() == &arena; }))
    arenas_.push_back(arena.weak_from_this());
  if (void* block = arena.take(bytes)) return block;
  give_back_cached();
  arena.settle();
  return arena.take(bytes);
}

void* CachingAllocator::allocate(std::size_t bytes, Arena& arena) {
  if (may_cache(bytes, arena)) bytes = block_size(bytes);
  const std::scoped_lock lock(mutex_);
  void* block = reuse_or_take(bytes, arena);
  if (block == nullptr) return nullptr;
  in_use_.emplace(block, Block{bytes, arena.shared_from_this()});
  bytes_in_use_ += bytes;
  return block;
}

void CachingAllocator::note_use(void* block, Arena& arena) {
  const std::scoped_lock lock(mutex_);
  const auto found = in_use_.find(block);
  if (found == in_use_.end() || found->second.home.get() == &arena) return;
  auto& guests = found->second.guests;
  if (std::ranges::count(guests, &arena, &std::shared_ptr<Arena>::get) == 0) guests.push_back(arena.shared_from_this());
}

void CachingAllocator::free(void* block) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto found = in_use_.find(block);
  const auto [bytes, home, guests] = std::move(found->second);
  in_use_.erase(found);
  bytes_in_use_ -= bytes;
  for (const auto& guest : guests) home->wait_for(*guest);
  if (!may_cache(bytes, *home)) return home->give_back(block);
  // The sizes that filled the cache may never be asked for again.
  if (!home->keeps_all_ && home->cached_bytes_ + bytes > Arena::kMostCached) home->give_back_cached();
  home->cached_[bytes].push_back(block);
  home->cached_bytes_ += bytes;
}

bool CachingAllocator::is_at_home(void* block, const Arena& arena) const {
  const std::scoped_lock lock(mutex_);
  const auto found = in_use_.find(block);
  return found != in_use_.end() && found->second.home.get() == &arena;
}

void CachingAllocator::give_back_cached() {
  const std::scoped_lock lock(mutex_);
  for (const auto& known : arenas_) {
    if (const auto arena = known.lock(); arena && !arena->keeps_all_) arena->give_back_cached();
  }
}

std::size_t CachingAllocator::bytes_in_use() const {
  const std::scoped_lock lock(mutex_);
  return bytes_in_use_;
}

}  // namespace shunt::cuda
