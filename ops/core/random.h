// The process's stream of random numbers. It is counter-based: each draw reserves a stretch of the stream,
// and an element's value depends only on its position, not on the backend or the number of threads.
#pragma once

#include <cstdint>

namespace shunt {

// Restarts the stream. Without a call, every run starts from the same seed.
void manual_seed(std::uint64_t seed);

struct RandomPosition {
  std::int64_t seed;
  std::int64_t draw;
};

// Where the stream stands, to go on from there in another run.
RandomPosition random_position();
void set_random_position(RandomPosition next);

// In its scope, taking a position is an Unsupported error: a call that is only being described must not use one up.
class NoDrawsGuard {
 public:
  NoDrawsGuard();
  ~NoDrawsGuard();
  NoDrawsGuard(const NoDrawsGuard&) = delete;
  NoDrawsGuard& operator=(const NoDrawsGuard&) = delete;
};

// The seed of a position that a graph takes anew in each run. Its `draw` numbers it among those of the graph.
inline constexpr std::int64_t kSeedOfEachRun = 0x7A5EED0FEAC4B07D;

// In its scope, positions have that seed and the stream stays where it is.
class DeferredDrawsGuard {
 public:
  DeferredDrawsGuard();
  ~DeferredDrawsGuard();
  DeferredDrawsGuard(const DeferredDrawsGuard&) = delete;
  DeferredDrawsGuard& operator=(const DeferredDrawsGuard&) = delete;

  std::int64_t draws = 0;

 private:
  DeferredDrawsGuard* outer_;
};

// A position that no other call gets until the stream restarts.
RandomPosition next_random_position();

}  // namespace shunt
