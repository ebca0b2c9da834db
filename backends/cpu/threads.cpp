#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <vector>

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <shunt/backends/cpu/threads.h>
#include <shunt/dispatcher/base/error.h>

namespace shunt {
namespace {

struct Pool {
  explicit Pool(int count) : threads(count), arena(std::min(count, tbb::info::default_concurrency())) {}

  int threads;
  tbb::task_arena arena;
};

// Another thread may still be in the pool of an earlier setting, so each one stays.
Pool* pool_of(int threads) {
  static std::mutex mutex;
  static auto* const pools = new std::map<int, Pool>;
  const std::scoped_lock lock(mutex);
  return &pools->try_emplace(threads, threads).first->second;
}

std::atomic<Pool*>& current_pool() {
  static std::atomic<Pool*> pool = pool_of(tbb::info::default_concurrency());
  return pool;
}

}  // namespace

void set_num_threads(int count) {
  if (count < 1) fail("set_num_threads: expected 1 or more, but got {}", count);
  current_pool() = pool_of(count);
}

int get_num_threads() { return current_pool().load()->threads; }

void cpu::run_in_parallel(int64_t count, int64_t least, const void* body, void (*call)(const void*, int64_t, int64_t)) {
  Pool& pool = *current_pool();
  if (pool.threads == 1) return call(body, 0, count);
  // Each thread gets the same part from call to call, and finds it in its own cache.
  const int64_t parts = std::clamp<int64_t>(count / least, 2, pool.threads);
  const auto run_part = [&](int64_t part) { call(body, count * part / parts, count * (part + 1) / parts); };
#ifdef __SANITIZE_THREAD__
  // The sanitizer cannot see how oneTBB orders work, and would report races that are none.
  std::vector<std::future<void>> all;
  for (int64_t part = 0; part < parts; ++part) all.push_back(std::async(std::launch::async, run_part, part));
  for (std::future<void>& part : all) part.get();
#else
  pool.arena.execute([&] { tbb::parallel_for(int64_t{0}, parts, run_part, tbb::static_partitioner()); });
#endif
}

}  // namespace shunt
