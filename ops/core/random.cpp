#include <mutex>

#include <shunt/ops/core/random.h>

namespace shunt {
namespace {

constinit std::mutex mutex;
constinit RandomPosition position{0, 0};

}  // namespace

void manual_seed(std::uint64_t seed) {
  const std::scoped_lock lock(mutex);
  position = {static_cast<std::int64_t>(seed), 0};
}

RandomPosition next_random_position() {
  const std::scoped_lock lock(mutex);
  return {position.seed, position.draw++};
}

}  // namespace shunt
