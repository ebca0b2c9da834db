// A small cache that threads share, which forgets what was used longest ago.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace shunt {

template <class T>
class Recent {
 public:
  using Item = std::shared_ptr<const T>;

  explicit Recent(std::size_t most) : most_(most) {}

  // Tries the last used first. Null if none suits.
  template <class Suits>
  Item find(const Suits& suits) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(items_, [&](const Item& item) { return suits(*item); });
    if (found == items_.end()) return nullptr;
    std::rotate(items_.begin(), found, found + 1);
    return items_.front();
  }

  Item add(Item item) {
    const std::scoped_lock lock(mutex_);
    items_.insert(items_.begin(), item);
    items_.resize(std::min(items_.size(), most_));
    return item;
  }

 private:
  std::size_t most_;
  std::mutex mutex_;
  std::vector<Item> items_;
};

}  // namespace shunt
