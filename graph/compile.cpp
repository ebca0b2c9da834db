#include <atomic>
#include <mutex>

#include <shunt/dispatcher/trace.h>
#include <shunt/graph/capture/trace.h>
#include <shunt/graph/compile.h>
#include <shunt/ops/autograd/grad_mode.h>

namespace shunt::capture {

void FlatCall::add_modes() {
  for (const KeySet keys : {local_keys.included, local_keys.excluded}) key.push_back(std::bit_cast<int64_t>(keys));
  add(InferenceMode::is_enabled());
}

class Traces::State {
 public:
  explicit State(std::size_t most) : traces_(most) {}

  std::shared_ptr<const Trace> find_or_trace(const FlatCall& call, const FlatFunction& function,
                                             Trace::Binding& binding) {
    const auto serves = [&](const Trace& trace) { return !trace.bind(call, binding); };
    if (auto found = traces_.find(serves)) return found;
    const std::scoped_lock lock(tracing_);
    std::string reason = "it is the first call";
    bool frozen = false;
    bool is_latest = true;
    const auto explains = [&](const Trace& trace) {
      const std::optional<Miss> miss = trace.bind(call, binding);
      if (miss && std::exchange(is_latest, false)) reason = miss->text();
      frozen |= miss && miss->of_strides && trace.has_frozen_writes;
      return !miss;
    };
    if (auto found = traces_.find(explains)) return found;
    std::shared_ptr<const Trace> trace = make_trace(call, function, reason, frozen);
    if (const std::optional<Miss> miss = trace->bind_tensors(call, binding))
      unsupported("compile: the function's inputs changed while it was traced: {}", miss->text());
    return traces_.add(std::move(trace));
  }

  int count() const { return count_; }
  std::string last_miss() {
    const std::scoped_lock lock(tracing_);
    return last_miss_;
  }

 private:
  std::shared_ptr<Trace> make_trace(const FlatCall& call, const FlatFunction& function, std::string reason,
                                    bool frozen) {
    for (Exactness exactness = frozen ? Exactness::Strides : Exactness::Sizes;;) {
      log_event(format("[compile] trace {}, because {}", ++count_, reason));
      last_miss_ = reason;
      try {
        auto trace = std::make_shared<Trace>(call, function, exactness);
        trace->has_frozen_writes = frozen;
        return trace;
      } catch (const Retrace& retrace) {
        exactness = retrace.exactness;
        reason = retrace.reason;
        frozen |= exactness == Exactness::Strides;
      }
    }
  }

  Recent<Trace> traces_;
  std::atomic<int> count_ = 0;
  std::recursive_mutex tracing_;
  std::string last_miss_;
};

Traces::Traces(std::size_t most) : state_(std::make_shared<State>(most)) {
  if (most == 0) fail("compile: it must keep at least one trace");
}

std::pair<std::vector<Tensor>, std::shared_ptr<const std::any>> Traces::run(const FlatCall& call,
                                                                            const FlatFunction& function) const {
  Trace::Binding binding;
  const std::shared_ptr<const Trace> trace = state_->find_or_trace(call, function, binding);
  return {trace->run(binding), {trace, &trace->results}};
}

Capture Traces::describe(const FlatCall& call, const FlatFunction& function) const {
  if (is_bypassed()) unsupported("capture: a function cannot be captured inside a trace or a FunctionalizeGuard");
  Trace::Binding binding;
  return state_->find_or_trace(call, function, binding)->describe(binding);
}

int Traces::count() const { return state_->count(); }

std::string Traces::last_miss() const { return state_->last_miss(); }

}  // namespace shunt::capture
