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

// In its scope, taking a position is an Unsupported error: a call that is only being described must not use one up.
class NoDrawsGuard {
 public:
  NoDrawsGuard();
  ~NoDrawsGuard();
  NoDrawsGuard(const NoDrawsGuard&) = delete;
  NoDrawsGuard& operator=(const NoDrawsGuard&) = delete;
};

// A position that no other call gets until the stream restarts.
RandomPosition next_random_position();

}  // namespace shunt
