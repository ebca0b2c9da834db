// Runs the tests that the first argument names. Those of a GPU count as skipped where there is none.
#include <iostream>
#include <string_view>

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <shunt/backends/cuda/cuda.h>

// NOLINTNEXTLINE(bugprone-exception-escape): the session catches what tests throw.
int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]).starts_with("[gpu") && shunt::cuda::device_count() == 0) {
    std::cout << "There is no GPU.\n";
    return 77;
  }
  return Catch::Session().run(argc, argv);
}
