#include <algorithm>
#include <mutex>
#include <unordered_map>

#include <shunt/backends/lazy/lazy.h>
#include <shunt/backends/lazy/pending.h>
#include <shunt/graph/compiler.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::lazy {
namespace {

// A chain this long runs without waiting for a read. That bounds a loop's memory, and every recursion here.
constexpr int kDeepest = 200;

// A call owns its arguments until it has run, and its results from then on.
struct PendingCall final : RefCounted {
  bool has_run() const { return op == nullptr; }

  const Operator* op = nullptr;
  Values arguments;
  std::vector<Graph::Type> types;
  std::vector<Tensor> results;
  int depth = 0;
};

struct Source final : DeferredContents {
  Source(Ref<PendingCall> made_by, std::size_t which) : call(std::move(made_by)), index(which) {}
  void materialize(Storage& /*storage*/) override {}

  Ref<PendingCall> call;
  std::size_t index;
};

// Threads may share values, and so the calls behind them. A kernel that a graph runs may use Lazy itself.
std::recursive_mutex& mutex() {
  static std::recursive_mutex instance;
  return instance;
}

const Source& source_of(const TensorBase& value) {
  const auto* source = dynamic_cast<const Source*>(value.storage()->deferred.get());
  if (source == nullptr)
    fail("a lazy tensor reached its backend without the Functionalize layer, which must stay on for it");
  return *source;
}

Tensor value_of(const Ref<PendingCall>& call, std::size_t index, const TensorSpec& spec) {
  Tensor value = allocate({Geometry::contiguous(spec.geometry.sizes), spec.dtype}, kLazy);
  value.storage()->deferred = make_ref<Source>(call, index);
  return value;
}

// The calls that a value waits for, as a graph whose inputs are the values that are known.
class Backlog {
 public:
  explicit Backlog(const TensorBase& value) {
    add(value);
    // What somebody outside the graph can still read must be kept. The rest is freed as the graph runs.
    for (PendingCall* call : calls_) {
      const Entry& entry = entries_.at(call);
      if (call->types.size() == 1 && entry.value != value.impl() && entry.value->owners() == entry.uses) continue;
      kept_.push_back(Ref<PendingCall>::share(call));
      graph.outputs.insert(graph.outputs.end(), entry.ids.begin(), entry.ids.end());
    }
  }

  void run() {
    const std::vector<Tensor> outputs = compiler_for(Backend::CPU).compile(std::move(graph))(known_);
    auto next = outputs.begin();
    for (const Ref<PendingCall>& call : kept_) {
      call->results.assign(next, next + std::ssize(call->types));
      next += std::ssize(call->types);
      call->op = nullptr;
      call->arguments.clear();
      call->depth = 0;
    }
  }

  Graph graph;

 private:
  struct Entry {
    std::vector<Graph::Id> ids;
    const TensorImpl* value = nullptr;
    int uses = 0;
  };

  Graph::Id add(const TensorBase& value) {
    const Source& source = source_of(value);
    PendingCall& call = *source.call;
    Entry& entry = entries_[&call];
    entry.value = value.impl();
    ++entry.uses;
    if (entry.ids.empty() && call.has_run()) {
      for (const Tensor& result : call.results)
        entry.ids.push_back(graph.add_input(Graph::Type(known_.emplace_back(result))));
    } else if (entry.ids.empty()) {
      std::vector<Graph::Id> operands;
      for (const Value& argument : call.arguments)
        argument.for_each_tensor([&](const TensorBase& operand) { operands.push_back(add(operand)); });
      entry.ids = graph.add_call(*call.op, call.arguments, std::move(operands), call.types).results;
      calls_.push_back(&call);
    }
    return entry.ids[source.index];
  }

  std::unordered_map<const PendingCall*, Entry> entries_;
  std::vector<PendingCall*> calls_;
  std::vector<Ref<PendingCall>> kept_;
  std::vector<Tensor> known_;
};

}  // namespace

Tensor constant(const Tensor& host) {
  const Ref<PendingCall> call = make_ref<PendingCall>();
  call->results = {host};
  return value_of(call, 0, host.spec());
}

std::vector<Tensor> record(const Operator& op, Values arguments, const std::vector<TensorSpec>& results) {
  const std::scoped_lock lock(mutex());
  const Ref<PendingCall> call = make_ref<PendingCall>();
  for (const Value& argument : arguments) {
    argument.for_each_tensor([&](const TensorBase& operand) {
      const PendingCall& before = *source_of(operand).call;
      if (before.depth >= kDeepest) evaluate(operand);
      call->depth = std::max(call->depth, before.depth + 1);
    });
  }
  call->op = &op;
  call->arguments = std::move(arguments);
  for (const TensorSpec& spec : results) call->types.emplace_back(spec, kCPU);
  std::vector<Tensor> values;
  values.reserve(results.size());
  for (const TensorSpec& spec : results) values.push_back(value_of(call, values.size(), spec));
  return values;
}

Tensor evaluate(const TensorBase& value) {
  const std::scoped_lock lock(mutex());
  const Source& source = source_of(value);
  if (!source.call->has_run()) Backlog(value).run();
  return source.call->results[source.index];
}

Graph graph_of(const TensorBase& value) {
  const std::scoped_lock lock(mutex());
  return Backlog(value).graph;
}

}  // namespace shunt::lazy
