// The CPU backend's threads. This is the only place that knows oneTBB.
#pragma once

#include <cstdint>

namespace shunt {

// How many threads one operator may use; at first, as many as there are cores. Results do not depend on it.
void set_num_threads(int count);
int get_num_threads();

namespace cpu {

// Below this many simple element operations, a second thread costs more than it saves.
inline constexpr std::int64_t kGrain = 1 << 16;

void run_in_parallel(std::int64_t count, std::int64_t least, const void* body,
                     void (*call)(const void*, std::int64_t, std::int64_t));

// Calls `body(begin, end)` for ranges that cover [0, count). `cost` is the work of one index, in element operations.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t cost, const Body& body) {
  if (count < 2 || count * cost < 2 * kGrain) return body(std::int64_t{0}, count);
  run_in_parallel(count, (kGrain / cost) + 1, &body, [](const void* erased, std::int64_t begin, std::int64_t end) {
    (*static_cast<const Body*>(erased))(begin, end);
  });
}

}  // namespace cpu
}  // namespace shunt
