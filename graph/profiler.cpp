#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <shunt/graph/profiler.h>

namespace shunt {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::size_t kMostEvents = 1'000'000;

constinit std::atomic<int> profilers = 0;

void wait_for(Arguments values) {
  for (const Value& value : values) {
    value.for_each_tensor([](const TensorBase& tensor) {
      if (tensor.defined() && !tensor.is_cpu()) synchronize(tensor.device());
    });
  }
}

}  // namespace

class Profiler::Log {
 public:
  struct Total {
    int64_t calls = 0;
    Microseconds whole{};
    Microseconds own{};
  };

  struct Event {
    const Operator* op;
    std::string arguments;
    Microseconds start;
    Microseconds length;
  };

  void time(Call call, Arguments arguments, Results results) {
    // What a function's trace calls does no work.
    if (is_on(Layer::Capture)) return call.redispatch(arguments, results);
    const Microseconds before = inner_;
    const Clock::time_point start = Clock::now();
    call.redispatch(arguments, results);
    wait_for(arguments);
    wait_for(results);
    const Microseconds length = Clock::now() - start;
    Total& total = totals[call.op().name()];
    total = {total.calls + 1, total.whole + length, total.own + length - (inner_ - before)};
    if (events.size() < kMostEvents) events.push_back({&call.op(), join(arguments), start - origin_, length});
    inner_ = before + (Clock::now() - start);
  }

  std::map<std::string_view, Total> totals;
  std::vector<Event> events;

 private:
  Clock::time_point origin_ = Clock::now();
  Microseconds inner_{};  // Spent in finished calls and in logging them, with each moment counted once.
};

Profiler::Profiler()
    : log_(std::make_shared<Log>()),
      layer_(format("Profile{}", ++profilers), LayerPlace::BeneathFunctionalize),
      // A kernel's state is never freed, so it does not own the log.
      timing_(register_fallback(layer_, [log = log_.get()](Call call, Arguments arguments, Results results) {
        log->time(call, arguments, results);
      })) {}

std::string Profiler::table() const {
  std::vector<std::pair<std::string_view, Log::Total>> rows(log_->totals.begin(), log_->totals.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.own; });
  std::string text = fmt::format("{:<40}{:>10}{:>12}{:>12}\n", "Operator", "calls", "own ms", "whole ms");
  for (const auto& [name, total] : rows)
    text += fmt::format("{:<40}{:>10}{:>12.3f}{:>12.3f}\n", name, total.calls, total.own.count() / 1e3,
                        total.whole.count() / 1e3);
  return text;
}

std::string Profiler::trace() const {
  const auto event_json = [](const Log::Event& event) {
    const nlohmann::json json{{"name", event.op->name()},
                              {"ph", "X"},
                              {"pid", 1},
                              {"tid", 1},
                              {"ts", event.start.count()},
                              {"dur", event.length.count()},
                              {"args", {{"arguments", event.arguments}}}};
    return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  return "{\"traceEvents\": [\n" + join(log_->events, ",\n", event_json) + "\n]}\n";
}

}  // namespace shunt
