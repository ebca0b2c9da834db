// `shunt check`. A backend's kernels run in a child process, and after a failure the next child goes on from there.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <iostream>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <shunt/graph/files.h>
#include <shunt/ops/check/compliance.h>
#include <shunt/ops/fallback/cpu_fallback.h>

#include "commands.h"
#include "replay.h"

namespace shunt::tools {
namespace {

constexpr int kMostProblems = 3;  // For each operator.

// In memory that the children share.
struct Progress {
  std::size_t op = 0;
  std::size_t trial = 0;
  int problems = 0;
  bool is_checking = false;
  std::optional<int> ended_by;  // The status of a child that did not return from that trial.
  bool wants_new_child = false;
  bool finished = false;

  int64_t calls = 0;
  std::array<int, 3> passing{};  // By how they are served.
  int failing = 0;
};

std::string describe_end(int status, int patience) {
  if (!WIFSIGNALED(status)) return format("it ended the process, with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return format("it did not return within {} s", patience);
  return format("it crashed ({})",
                strsignal(WTERMSIG(status)));  // NOLINT(concurrency-mt-unsafe): only this thread asks.
}

class Checker {
 public:
  Checker(const CheckOptions& options, Progress& progress)
      : options_(options), progress_(progress), device_(options.open()) {
    // A device that is not there fails here, and not once for each operator.
    synchronize(device_);
    std::erase_if(chosen_, [&](const Operator* op) { return op->name().find(options.word) == std::string::npos; });
    if (chosen_.empty()) fail("no operator has '{}' in its name", options.word);
    const auto [part, parts] = options.part;
    if (part > parts) fail("there is no part {} of {}", part, parts);
    const std::size_t count = chosen_.size();
    chosen_ = {chosen_.data() + (count * (part - 1) / parts), chosen_.data() + (count * part / parts)};
    // The causes of failures then come before their effects.
    std::ranges::stable_partition(
        chosen_, [&](const Operator* op) { return how_served(*op, device_.backend()) == Served::Natively; });
  }

  int run() {
    progress_.is_checking = true;
    for (; progress_.op < chosen_.size(); ++progress_.op) {
      const Operator& op = *chosen_[progress_.op];
      if (isatty(STDERR_FILENO) != 0)
        std::cerr << fmt::format("{} of {}: {:<60}\r", progress_.op + 1, chosen_.size(), op.name());
      const std::vector<Trial> trials = trials_of(op);
      for (; progress_.trial < trials.size() && progress_.problems < kMostProblems; ++progress_.trial) {
        const Trial& trial = trials[progress_.trial];
        if (const auto status = std::exchange(progress_.ended_by, std::nullopt)) {
          report(trial, describe_end(*status, options_.patience));
        } else if (const auto problem = problem_in(trial)) {
          report(trial, *problem);
          if (!options_.in_process) leave_to_next_child();
        }
      }
      ++(progress_.problems > 0 ? progress_.failing
                                : progress_.passing.at(static_cast<int>(how_served(op, device_.backend()))));
      progress_.trial = progress_.problems = 0;
    }
    progress_.is_checking = false;
    if (progress_.ended_by) fail("after the last call, {}", describe_end(*progress_.ended_by, options_.patience));
    const auto [native, composite, fallback] = progress_.passing;
    std::cout << fmt::format("{:<80}\n  native    {:>5}\n  composite {:>5}\n  fallback  {:>5}\n  failing   {:>5}\n",
                             format("{} operators on {}, in {} calls:", chosen_.size(), device_, progress_.calls),
                             native, composite, fallback, progress_.failing)
              << std::flush;
    progress_.finished = true;
    return progress_.failing == 0 ? 0 : 1;
  }

 private:
  std::optional<std::string> problem_in(const Trial& trial) {
    ++progress_.calls;
    alarm(options_.in_process ? 0 : options_.patience);
    std::optional<std::string> problem = trial.problem_on(device_);
    alarm(0);
    return problem;
  }

  // The kernel may have damaged this one's memory.
  [[noreturn]] void leave_to_next_child() {
    ++progress_.trial;
    progress_.wants_new_child = true;
    _exit(0);
  }

  void report(const Trial& trial, const std::string& problem) {
    std::string name = format("{}-{}.json", trial.op->name(), ++progress_.problems);
    std::ranges::replace(name, ':', '_');
    std::cout << to_string(trial) << ": " << problem << '\n';
    try {
      std::filesystem::create_directories(options_.failures);
      write_file(options_.failures / name, replay_of(trial));
      std::cout << "  `shunt run` replays it from " << (options_.failures / name).string() << '\n';
    } catch (const std::exception& error) {
      std::cout << "  there is no program to replay it: " << error.what() << '\n';
    }
    std::cout << std::flush;
  }

  const CheckOptions& options_;
  Progress& progress_;
  Device device_;
  std::vector<const Operator*> chosen_ = Operator::all();
};

}  // namespace

int check_compliance(const std::string& word) {
  int passed = 0;
  int failed = 0;
  for (const Operator* op : Operator::all()) {
    if (op->name().find(word) == std::string::npos || composite_kernels(*op).empty()) continue;
    const std::vector<Violation> violations = shunt::check_compliance(*op);
    for (const Violation& violation : violations) std::cout << to_string(violation) << '\n';
    ++(violations.empty() ? passed : failed);
  }
  if (passed + failed == 0) fail("no operator with a composite kernel has '{}' in its name", word);
  std::cout << format("{} passed, {} failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}

// The parent loads no plug-in and starts no thread, so it is safe to fork.
int check_backend(const CheckOptions& options) {
  void* shared = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  Progress& progress = *new (shared) Progress;
  for (;;) {
    const pid_t child = options.in_process ? 0 : fork();
    if (child == 0) return Checker(options, progress).run();
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) fail("cannot start a process; pass --in-process");
    const bool was_checking = std::exchange(progress.is_checking, false);
    if (std::exchange(progress.wants_new_child, false)) continue;
    if (was_checking && !progress.ended_by) {
      progress.ended_by = status;
    } else if (WIFEXITED(status) && (progress.finished || WEXITSTATUS(status) != 0)) {
      return WEXITSTATUS(status);
    } else {
      fail("the backend failed outside any call: {}", describe_end(status, options.patience));
    }
  }
}

}  // namespace shunt::tools
