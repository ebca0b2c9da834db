// Whatever fails, and wherever, the next call works.
#include <thread>

#include "../testing.h"
#include "allocations.h"
#include "work.h"

namespace shunt {
namespace {

struct Injected {};

// `attempt(work, n)` lets the n-th of something fail, and tells whether the work got that far.
void fail_each_in_turn(const std::function<bool(const Work&, int64_t)>& attempt) {
  for (const auto& [name, reference] : kinds_of_work()) {
    const Tensor expected = reference();
    for (const bool has_run : {false, true}) {
      int64_t n = 0;
      for (bool failed = true; failed; n += 1 + (n / 50)) {
        INFO(format("{}, with failure {} of its {} call", name, n, has_run ? "second" : "first"));
        const Work work = kinds_of_work().at(name);
        if (has_run) work();
        failed = attempt(work, n);
        REQUIRE(difference(work(), expected).value_or("") == "");
      }
      CHECK((n > 1 || name == "compiled"));
    }
  }
}

// Tells whether it threw, and requires that the thread's modes are as before.
bool throws(const std::function<void()>& action) {
  const LocalKeys before = local_keys;
  bool threw = false;
  try {
    action();
  } catch (...) {
    threw = true;
  }
  allocations::allowed = INT64_MAX;
  CHECK((local_keys.included == before.included && local_keys.excluded == before.excluded));
  CHECK((GradMode::is_enabled() && !InferenceMode::is_enabled()));
  return threw;
}

}  // namespace

TEST_CASE("an exception from any kernel leaves modes, tensors and tables usable") {
  static int64_t allowed = INT64_MAX;
  const UserLayer layer("Failing", LayerPlace::BeneathFunctionalize);
  const Registration failing = register_fallback(layer, [](Call call, Arguments arguments, Results results) {
    if (--allowed < 0) throw Injected();
    call.redispatch(arguments, results);
  });
  const IncludeGuard on(layer);
  fail_each_in_turn([](const Work& work, int64_t n) {
    allowed = n;
    throws(work);
    return std::exchange(allowed, INT64_MAX) < 0;
  });
}

TEST_CASE("so does any allocation that fails") {
  fail_each_in_turn([](const Work& work, int64_t n) {
    bool failed = false;
    // A new thread has no freed blocks to take.
    std::jthread([&] {
      failed = throws([&] {
        allocations::allowed = n;
        work();
      });
    }).join();
    return failed;
  });
}

}  // namespace shunt
