// The process's `operator new`, replaced by one that counts, and fails when it is told to.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace shunt::allocations {

inline std::atomic<std::int64_t> bytes_in_use = 0;
inline std::atomic<std::int64_t> bytes_ever = 0;

// Larger ones fail.
inline std::atomic<std::size_t> largest = SIZE_MAX;
// How many more succeed on this thread. From then on, all fail.
inline thread_local std::int64_t allowed = INT64_MAX;

}  // namespace shunt::allocations
