#include <algorithm>
#include <map>

#include <shunt/graph/executor.h>
#include <shunt/graph/recent.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt {
namespace {

using Id = Schedule::Id;
using From = Schedule::Buffer::From;

constexpr std::size_t kMostSchedules = 8;
// A larger buffer is allocated for each run, which costs little beside filling it, and so is not held between runs.
constexpr std::size_t kMostKeptBytes = 1 << 16;

// When each buffer has memory, and which.
struct MemoryPlan {
  explicit MemoryPlan(const Schedule& schedule)
      : windows(schedule.buffers.size()),
        slot(schedule.buffers.size()),
        before(schedule.steps.size() + 1),
        after(schedule.steps.size() + 1) {
    const std::vector<std::size_t> last = schedule.last_uses();
    std::vector<bool> listed(schedule.windows.size());
    std::vector<bool> started(schedule.buffers.size());
    std::multimap<std::size_t, std::size_t> free_slots;  // By size.
    std::vector<std::vector<std::size_t>> freed(schedule.steps.size() + 1);
    const auto start = [&](std::size_t number, std::size_t step) {
      const Schedule::Buffer& buffer = schedule.buffers[number];
      if (started[number] || buffer.from == From::Constant) return;
      started[number] = true;
      if (buffer.from != From::Allocation || !buffer.device.is_cpu() || buffer.bytes > kMostKeptBytes ||
          last[number] == schedule.steps.size()) {
        if (buffer.from == From::Allocation) before[step].push_back(number);
        return after[buffer.from == From::Input ? schedule.steps.size() : last[number]].push_back(number);
      }
      const auto found = free_slots.lower_bound(buffer.bytes);
      slot[number] = found != free_slots.end() ? found->second : slot_bytes.size();
      freed[last[number]].push_back(*slot[number]);
      if (found != free_slots.end()) return static_cast<void>(free_slots.erase(found));
      slot_bytes.push_back(buffer.bytes);
    };
    for (std::size_t i = 0; i < schedule.buffers.size() && schedule.buffers[i].from == From::Input; ++i) start(i, 0);
    for (std::size_t i = 0; i < schedule.steps.size(); ++i) {
      for (const auto* ids : {&schedule.steps[i].node.inputs, &schedule.steps[i].node.results}) {
        for (const Id id : *ids) {
          start(schedule.windows[id].buffer, i);
          if (!listed[id]) windows[schedule.windows[id].buffer].push_back(id);
          listed[id] = true;
        }
      }
      for (const std::size_t done : freed[i]) free_slots.emplace(slot_bytes[done], done);
    }
  }

  std::vector<std::vector<Id>> windows;          // Those of each buffer that a step touches.
  std::vector<std::optional<std::size_t>> slot;  // Of a small buffer. Those whose lives do not meet share one.
  std::vector<std::size_t> slot_bytes;
  std::vector<std::vector<std::size_t>> before;  // The other buffers that are allocated before each step,
  std::vector<std::vector<std::size_t>> after;   // and let go after it. The last entry is for the end.
};

// What one run needs, built once: a tensor for each window, and each step's arguments.
class Workspace {
 public:
  Workspace(const Graph& graph, const Schedule& schedule, const MemoryPlan& memory)
      : schedule_(schedule), memory_(memory), tensors_(schedule.windows.size()), bound_(schedule.buffers.size()) {
    std::vector<Ref<Storage>> slots;
    for (const std::size_t bytes : memory.slot_bytes) slots.push_back(Storage::allocate(kCPU, bytes));
    for (std::size_t buffer = 0; buffer < schedule.buffers.size(); ++buffer) {
      for (const Id id : memory.windows[buffer])
        tensors_[id] = make_tensor(schedule.buffers[buffer].device, Ref<Storage>(), schedule.windows[id].spec);
      if (const auto slot = memory.slot[buffer]) bind(buffer, slots[*slot], 0);
    }
    for (std::size_t i = 0; i < graph.constants.size(); ++i) bind(graph.inputs.size() + i, graph.constants[i].second);
    for (const Schedule::Step& step : schedule.steps) {
      Values& all = arguments_.emplace_back(step.call && step.node.has_nested() ? Values() : bound(step.node));
      for (std::size_t i = 0; step.fill && i < step.node.results.size(); ++i)
        all.emplace_back(tensors_[step.node.results[i]]);
    }
  }

  std::vector<Tensor> run(TensorList inputs, std::span<const RandomPosition> draws) {
    for (std::size_t i = 0; i < inputs.size(); ++i) bind(i, inputs[i]);
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Schedule::Step& step = schedule_.steps[i];
      for (const std::size_t buffer : memory_.before[i])
        bind(buffer, Storage::allocate(schedule_.buffers[buffer].device, schedule_.buffers[buffer].bytes), 0);
      if (step.node.seed) step.node.place_draw(arguments_[i], draws);
      try {
        step.fill ? step.fill(arguments_[i]) : call(step, arguments_[i]);
      } catch (Error& error) {
        if (step.node.op != nullptr) error.blame(step.node.op->name());
        throw;
      }
      for (const std::size_t buffer : memory_.after[i]) bind(buffer, {}, 0);
    }
    std::vector<Tensor> outputs;
    outputs.reserve(schedule_.outputs.size());
    for (const Id id : schedule_.outputs) {
      const auto& [spec, buffer] = schedule_.windows[id];
      TensorImpl& output =
          *outputs.emplace_back(make_tensor(schedule_.buffers[buffer].device, bound_[buffer].storage, spec)).impl();
      output.spec.geometry.offset += bound_[buffer].offset;
    }
    for (const std::size_t buffer : memory_.after.back()) bind(buffer, {}, 0);
    return outputs;
  }

 private:
  struct Memory {
    Ref<Storage> storage;
    int64_t offset = 0;
  };

  Values bound(const Graph::Node& node) const {
    return node.bind([&](Id id) { return tensors_[id]; });
  }

  void bind(std::size_t buffer, const Tensor& tensor) { bind(buffer, tensor.impl()->storage, tensor.storage_offset()); }
  void bind(std::size_t buffer, Ref<Storage> storage, int64_t offset) {
    for (const Id id : memory_.windows[buffer]) {
      TensorImpl& impl = *tensors_[id].impl();
      impl.storage = storage;
      impl.spec.geometry.offset = schedule_.windows[id].spec.geometry.offset + offset;
    }
    bound_[buffer] = {std::move(storage), offset};
  }

  void call(const Schedule::Step& step, Arguments arguments) {
    Values returned(step.node.op->schema().results.size());
    step.call->run(arguments.empty() ? bound(step.node) : arguments, returned);
    pool::Vector<Tensor> results = step.node.unpack(returned);
    returned.clear();
    for (std::size_t i = 0; i < results.size(); ++i) {
      Tensor& result = results[i];
      const auto& [spec, buffer] = schedule_.windows[step.node.results[i]];
      if (!result.defined() && spec.geometry.numel() == 0) continue;
      if (result.sizes() != spec.geometry.sizes || result.dtype() != spec.dtype)
        fail("its kernel gave {}, and its Meta kernel {}{}", summary(result), short_name(spec.dtype),
             spec.geometry.sizes);
      // Later steps may write to it.
      if (!result.impl()->unique() || !result.storage()->unique() || !result.geometry().same_places(spec.geometry))
        result = allocate(spec, result.device()).copy_(result);
      bind(buffer, result.impl()->storage, 0);
    }
  }

  const Schedule& schedule_;
  const MemoryPlan& memory_;
  std::vector<Tensor> tensors_;
  std::vector<Memory> bound_;
  std::vector<Values> arguments_;  // None for a call on nested tensors, which cannot be bound anew.
};

Schedule rewritten(Schedule schedule, Executor::Rewrite rewrite) {
  if (rewrite != nullptr) rewrite(schedule);
  return schedule;
}

}  // namespace

class Executor::Plan {
 public:
  Plan(const Graph& graph, TensorList inputs, Rewrite rewrite)
      : graph_(graph), schedule_(rewritten({graph, inputs}, rewrite)), memory_(schedule_) {}

  bool suits(TensorList inputs) const {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto& [geometry, dtype] = schedule_.windows[graph_.inputs[i]].spec;
      const TensorImpl& input = *inputs[i].impl();
      if (input.spec.geometry.strides != geometry.strides || input.spec.geometry.sizes != geometry.sizes ||
          input.spec.dtype != dtype || input.device != schedule_.buffers[i].device) {
        return false;
      }
    }
    return true;
  }

  // A run that fails takes its workspace with it.
  std::vector<Tensor> run(TensorList inputs) const {
    std::unique_ptr<Workspace> workspace = take_idle();
    if (!workspace) workspace = std::make_unique<Workspace>(graph_, schedule_, memory_);
    std::vector<Tensor> outputs = workspace->run(inputs, graph_.draw());
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(workspace));
    return outputs;
  }

 private:
  std::unique_ptr<Workspace> take_idle() const {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Workspace> workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }

  const Graph& graph_;
  Schedule schedule_;
  MemoryPlan memory_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

struct Executor::Shared {
  Graph graph;
  Rewrite rewrite;
  Recent<Plan> plans{kMostSchedules};
};

Executor::Executor(Graph graph, Rewrite rewrite) : shared_(new Shared{std::move(graph), rewrite}) {}

std::vector<Tensor> Executor::operator()(TensorList inputs) const {
  const Graph& graph = shared_->graph;
  if (inputs.size() != graph.inputs.size())
    fail("the graph takes {} tensors, but got {}", graph.inputs.size(), inputs.size());
  std::shared_ptr<const Plan> plan = shared_->plans.find([&](const Plan& known) { return known.suits(inputs); });
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto& [sizes, dtype, device] = graph.tensors[graph.inputs[i]];
    if (!plan && (inputs[i].sizes() != sizes || inputs[i].dtype() != dtype || inputs[i].device() != device ||
                  inputs[i].is_nested()))
      fail("input {} of the graph must be {}{} on {}, but is {}", i, short_name(dtype), sizes, device,
           summary(inputs[i]));
    if (const auto& deferred = inputs[i].storage()->deferred) Ref(deferred)->materialize(*inputs[i].storage());
  }
  if (!plan) plan = shared_->plans.add(std::make_shared<const Plan>(graph, inputs, shared_->rewrite));
  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  return plan->run(inputs);
}

}  // namespace shunt
