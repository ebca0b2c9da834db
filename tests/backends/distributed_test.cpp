// Jobs of two processes on this machine.
#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

constexpr int kTimedOut = 124;

Scratch::Outcome job(const std::string& program) {
  return Scratch().run("timeout 60 mpirun --allow-run-as-root --oversubscribe -n 2 \"$BUILD\"/" + program);
}

}  // namespace

TEST_CASE("collectives give the right values and gradients, and buckets the mean", "[distributed]") {
  for (const std::string scene : {"collectives", "buckets"}) {
    const auto [status, output] = job("tests/ranks " + scene);
    CHECK_CONTAINS(output, "done\ndone\n");
    CHECK(status == 0);
  }
}

TEST_CASE("when a rank fails the job ends, with a message", "[distributed]") {
  const std::pair<std::string, std::string> scenes[] = {{"returns", "and rank 1 has ended"},
                                                        {"throws", "rank 1 gives up"},
                                                        {"dies", "signal 9"},
                                                        {"differs", "rank 1 calls all_reduce (sum) on f32[3]"}};
  for (const auto& [scene, message] : scenes) {
    const auto [status, output] = job("tests/ranks " + scene);
    CHECK_CONTAINS(output, message);
    CHECK((status != 0 && status != kTimedOut));
  }
}

TEST_CASE("two ranks reach the weights that one process reaches", "[distributed]") {
  const auto [status, output] = job("examples/data-parallel");
  CHECK_CONTAINS(output, "2 ranks reach");
  CHECK(status == 0);
}

}  // namespace shunt
