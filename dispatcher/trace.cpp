#include <memory>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <shunt/dispatcher/registry.h>
#include <shunt/dispatcher/trace.h>

namespace shunt {
namespace {

std::shared_ptr<spdlog::logger> logger() {
  if (auto registered = spdlog::get("shunt")) return registered;
  static const auto own = [] {
    auto made = std::make_shared<spdlog::logger>("shunt", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%v");
    return made;
  }();
  return own;
}

class Indent {
 public:
  Indent() { ++depth; }
  ~Indent() { --depth; }
  Indent(const Indent&) = delete;
  Indent& operator=(const Indent&) = delete;

  static inline thread_local std::size_t depth = 0;
};

void log_and_run(Call call, Arguments arguments, Results results) {
  const auto& kernel = call.state<Kernel>();
  logger()->info(
      format("{}[{}] {}({})", std::string(2 * Indent::depth, ' '), kernel.key, call.op().name(), join(arguments)));
  const Indent indent;
  Call(call.op(), kernel).run(arguments, results);
}

}  // namespace

void set_tracing(bool on) { Registry::instance().set_tracing(on); }

void log_event(std::string_view text) {
  logger()->log(Registry::instance().is_tracing() ? spdlog::level::info : spdlog::level::debug, text);
}

Kernel traced(const Kernel& kernel) {
  Kernel wrapper = kernel;
  wrapper.typed = nullptr;
  wrapper.boxed = log_and_run;
  wrapper.state = std::make_shared<const Kernel>(kernel);
  return wrapper;
}

}  // namespace shunt
