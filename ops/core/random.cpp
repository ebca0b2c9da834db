#include <mutex>
#include <utility>

#include <shunt/dispatcher/base/error.h>
#include <shunt/ops/core/random.h>

namespace shunt {
namespace {

constinit std::mutex mutex;
constinit RandomPosition position{0, 0};
constinit thread_local int forbidding_guards = 0;
constinit thread_local DeferredDrawsGuard* deferring = nullptr;

}  // namespace

void manual_seed(std::uint64_t seed) { set_random_position({static_cast<std::int64_t>(seed), 0}); }

RandomPosition random_position() {
  const std::scoped_lock lock(mutex);
  return position;
}

void set_random_position(RandomPosition next) {
  if (deferring != nullptr)
    unsupported("a graph cannot restart the random stream; do that outside the compiled function");
  const std::scoped_lock lock(mutex);
  position = next;
}

NoDrawsGuard::NoDrawsGuard() { ++forbidding_guards; }

NoDrawsGuard::~NoDrawsGuard() { --forbidding_guards; }

DeferredDrawsGuard::DeferredDrawsGuard() : outer_(std::exchange(deferring, this)) {}

DeferredDrawsGuard::~DeferredDrawsGuard() { deferring = outer_; }

RandomPosition next_random_position() {
  if (forbidding_guards > 0) unsupported("random numbers cannot be drawn while a call is only being described");
  if (deferring != nullptr) return {kSeedOfEachRun, deferring->draws++};
  const std::scoped_lock lock(mutex);
  return {position.seed, position.draw++};
}

}  // namespace shunt
