#include "../shell.h"
#include "../testing.h"
#include "targets.h"

namespace shunt {

TEST_CASE("each fuzzer has seeds that its parser takes") {
  for (const auto& [name, target] : fuzz::targets()) {
    const std::vector<std::string> seeds = target.seeds();
    INFO(name);
    CHECK(2 * std::ranges::count_if(seeds, std::bind_front(fuzz::try_input, target)) > std::ssize(seeds));
  }
}

TEST_CASE("what the fuzzers found is taken or refused, and breaks nothing") {
  const Scratch scratch;
  for (const auto& file : std::filesystem::recursive_directory_iterator(SHUNT_SOURCE_FOLDER "/tests/fuzz/finds")) {
    if (file.is_directory()) continue;
    INFO(file.path());
    CHECK_NOTHROW(fuzz::try_input(fuzz::targets().at(file.path().parent_path().filename()), scratch.read(file.path())));
  }
}

}  // namespace shunt
