#include <algorithm>
#include <list>
#include <map>

#include <shunt/backends/cpu/fused_loop.h>
#include <shunt/backends/cpu/fusion.h>
#include <shunt/dispatcher/registry.h>
#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/graph/compiler.h>
#include <shunt/graph/executor.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/dim_set.h>

namespace shunt::cpu {
namespace {

using Id = Schedule::Id;
using Window = Schedule::Window;

// A chain that waits longer for more would read what the cache has lost.
constexpr std::size_t kMostOpenChains = 6;

// What an operator is to a chain.
struct Role : Arithmetic {
  const Kernel* kernel;
  std::optional<Combine> combine;  // Without this or loops, it copies its last tensor, or fills with its last number.
};

// Under the registry's lock.
std::map<const Operator*, Role>& roles() {
  static auto* const all = new std::map<const Operator*, Role>;  // Never destroyed, as the registry is not.
  return *all;
}

Registration register_role(std::string_view name, const Arithmetic& arithmetic, std::optional<Combine> combine) {
  const auto lock = Registry::instance().lock();
  const Operator* op = &Operator::find(name);
  roles()[op] = {arithmetic, serving_kernel(*op, {Layer::Backend, Backend::CPU}), combine};
  return Registration([op] {
    const auto lock = Registry::instance().lock();
    roles().erase(op);
  });
}

std::optional<Role> role_of(const Operator& op) {
  const auto lock = Registry::instance().lock();
  const auto found = roles().find(&op);
  if (found == roles().end() || found->second.kernel != &op.route(Backend::CPU, Layer::Backend).kernel())
    return std::nullopt;
  return found->second;
}

bool is_same(const Window& a, const Window& b) {
  return a.buffer == b.buffer && a.spec.dtype == b.spec.dtype && a.spec.geometry.same_places(b.spec.geometry);
}

// A step, with the windows that it really reads.
struct Member {
  std::size_t step;
  std::optional<Role> role;  // None if no chain can have it.
  std::vector<Id> reads;
  std::vector<Id> writes;
};
using Chain = std::vector<Member>;

class Fuser {
 public:
  explicit Fuser(Schedule& schedule)
      : schedule_(schedule), windows_(schedule.windows), last_use_(schedule.last_uses()) {}

  // Open chains share no memory that either writes, so they may run in any order, and after any step that is likewise.
  void run() {
    for (std::size_t i = 0; i < schedule_.steps.size(); ++i) {
      Chain next{member(i)};
      for (auto chain = open_.begin(); chain != open_.end();) {
        if (!conflict(*chain, next.back(), false)) {
          ++chain;
          continue;
        }
        can_join(*chain, next) ? static_cast<void>(next.insert(next.begin(), chain->begin(), chain->end()))
                               : emit(*chain);
        chain = open_.erase(chain);
      }
      if (!next.back().role || next.back().role->combine) {
        emit(next);
        continue;
      }
      open_.push_back(std::move(next));
      if (open_.size() <= kMostOpenChains) continue;
      emit(open_.front());
      open_.pop_front();
    }
    for (const Chain& chain : open_) emit(chain);
    schedule_.steps = std::move(steps_);
  }

 private:
  Member member(std::size_t i) const {
    const Schedule::Step& step = schedule_.steps[i];
    Member plain{i, std::nullopt, step.node.inputs, step.node.results};
    const std::optional<Role> role = step.fill ? role_of(*step.node.op) : std::nullopt;
    const auto on_cpu = [&](Id id) { return schedule_.buffers[windows_[id].buffer].device.is_cpu(); };
    if (!role || !std::ranges::all_of(plain.reads, on_cpu) || !on_cpu(plain.writes[0])) return plain;
    const auto& [geometry, dtype] = windows_[plain.writes[0]].spec;
    if ((dtype != kFloat && dtype != kDouble) || geometry.numel() == 0) return plain;
    if (role->loops != nullptr && (role->loops->gives_bool || role->loops->by_type[dtype == kFloat ? 2 : 3] == nullptr))
      return plain;
    if (role->combine && (reduced_dims(plain) == 0 || windows_[plain.reads[0]].spec.dtype != dtype)) return plain;
    if (role->loops != nullptr) return {i, role, plain.reads, plain.writes};
    return {i, role, number_to_fill(i) ? std::vector<Id>() : std::vector{plain.reads.back()}, plain.writes};
  }

  std::optional<Scalar> number_to_fill(std::size_t step) const {
    const Graph::Node& node = schedule_.steps[step].node;
    if (node.op->schema().arguments.back().type.base != BaseType::Scalar) return std::nullopt;
    return node.arguments.back().to<Scalar>();
  }

  // How many of the last dimensions a reduction takes, or 0 if it takes others.
  int64_t reduced_dims(const Member& member) const {
    const Geometry& input = windows_[member.reads[0]].spec.geometry;
    const DimSet dims =
        DimSet::reduced(schedule_.steps[member.step].node.arguments[1].to<OptionalIntArrayRef>(), input.dim());
    int64_t count = 0;
    for (int64_t d = 0; d < input.dim(); ++d) {
      if (count > 0 && !dims.has(d)) return 0;
      count += dims.has(d) ? 1 : 0;
    }
    return input.is_contiguous() && input.numel() > windows_[member.writes[0]].spec.geometry.numel() ? count : 0;
  }

  const TensorSpec& whole_of(const Member& member) const {
    return windows_[member.role->combine ? member.reads[0] : member.writes[0]].spec;
  }

  // Whether one writes to a buffer that the other touches. With `tangled`, to elements that are not its counterparts.
  bool conflict(const Chain& chain, const Member& next, bool tangled) const {
    const auto meet = [&](const std::vector<Id>& some, const std::vector<Id>& others) {
      return std::ranges::find_first_of(some, others, [&](Id one, Id other) {
               const Window& a = windows_[one];
               const Window& b = windows_[other];
               return a.buffer == b.buffer &&
                      (!tangled || (!is_same(a, b) && overlap(a.spec.geometry, element_size(a.spec.dtype),
                                                              b.spec.geometry, element_size(b.spec.dtype))));
             }) != some.end();
    };
    return std::ranges::any_of(chain, [&](const Member& member) {
      return meet(member.writes, next.reads) || meet(member.writes, next.writes) || meet(member.reads, next.writes);
    });
  }

  bool can_join(const Chain& chain, const Chain& next) const {
    const Member& last = next.back();
    if (!last.role || chain.size() + next.size() > FusedLoop::kMostInstructions || conflict(chain, last, true))
      return false;
    const TensorSpec& whole = whole_of(last);
    if (whole.dtype != whole_of(chain[0]).dtype || whole.geometry.sizes != whole_of(chain[0]).geometry.sizes)
      return false;
    Chain joined = chain;
    joined.insert(joined.end(), next.begin(), next.end());
    std::vector<Id> tensors;
    describe(joined, tensors);
    return tensors.size() <= FusedLoop::kMostTensors;
  }

  // Whether anything but this chain may read what a member wrote.
  bool is_stored(const Chain& chain, std::size_t position) const {
    const Window& window = windows_[chain[position].writes[0]];
    const auto overwrites = [&](const Member& later) { return is_same(windows_[later.writes[0]], window); };
    if (std::any_of(chain.begin() + static_cast<std::ptrdiff_t>(position) + 1, chain.end(), overwrites)) return false;
    return schedule_.buffers[window.buffer].from == Schedule::Buffer::From::Input ||
           std::ranges::count(chain, last_use_[window.buffer], &Member::step) == 0;
  }

  FusedLoop describe(const Chain& chain, std::vector<Id>& tensors) const {
    FusedLoop loop{whole_of(chain.back())};
    const auto tensor = [&](Id id) {
      const auto is_it = [&](Id known) { return is_same(windows_[known], windows_[id]); };
      const std::size_t index = std::ranges::find_if(tensors, is_it) - tensors.begin();
      if (index == tensors.size()) loop.tensors.push_back(windows_[tensors.emplace_back(id)].spec);
      return FusedLoop::Place{true, index};
    };
    const auto source = [&](Id id) {
      for (std::size_t i = loop.instructions.size(); i-- > 0;) {
        if (is_same(windows_[chain[i].writes[0]], windows_[id])) return loop.instructions[i].result;
      }
      return tensor(id);
    };
    for (std::size_t i = 0; i < chain.size(); ++i) {
      const auto& [step, role, reads, writes] = chain[i];
      if (role->combine) {
        loop.reduction = {*role->combine, source(reads[0]), reduced_dims(chain[i])};
        tensors.push_back(writes[0]);
        break;
      }
      FusedLoop::Instruction instruction{*role};
      for (const Value& argument :
           role->loops != nullptr ? Arguments(schedule_.steps[step].node.arguments) : Arguments())
        instruction.numbers.push_back(argument.is_tensor() ? std::nullopt : std::optional(argument.to<Scalar>()));
      if (role->loops == nullptr) instruction.numbers.push_back(number_to_fill(step));
      std::ranges::transform(reads, std::back_inserter(instruction.sources), source);
      instruction.result = is_stored(chain, i) ? tensor(writes[0]) : FusedLoop::Place{false, i};
      loop.instructions.push_back(std::move(instruction));
    }
    return loop;
  }

  void emit(const Chain& chain) {
    if (chain.size() == 1) return steps_.push_back(schedule_.steps[chain[0].step]);
    Graph::Node node{nullptr};
    BoxedFill fill = describe(chain, node.inputs).compile();
    if (!fill) {
      emit({chain.begin(), chain.end() - 1});
      return emit({chain.back()});
    }
    node.arguments.resize(node.inputs.size(), make_tensor(kCPU, Ref<Storage>(), TensorSpec()));
    steps_.push_back({std::move(node), {}, std::move(fill)});
  }

  Schedule& schedule_;
  const std::vector<Window>& windows_;
  std::vector<std::size_t> last_use_;
  std::list<Chain> open_;
  std::vector<Schedule::Step> steps_;
};

}  // namespace

Registration register_fusable(std::string_view name, const Arithmetic& arithmetic) {
  return register_role(name, arithmetic, {});
}

Registration register_fusion() {
  Registration all = register_compiler(
      Backend::CPU,
      {[](Graph graph) { return Executor(std::move(graph), [](Schedule& schedule) { Fuser(schedule).run(); }); }});
  for (const char* name : {"copy", "clone", "_to_copy", "fill.Scalar"}) all += register_role(name, {}, {});
  all += register_role("sum.dim_IntList", {}, Combine::Sum);
  all += register_role("amax", {}, Combine::Greatest);
  all += register_role("amin", {}, Combine::Least);
  return all;
}

}  // namespace shunt::cpu
