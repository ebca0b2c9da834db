#include <algorithm>
#include <numeric>

#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/graph/schedule.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/records/view.h>
#include <shunt/ops/shapes/views.h>

namespace shunt {
namespace {

using Id = Schedule::Id;
using From = Schedule::Buffer::From;
using Node = Graph::Node;
using Window = Schedule::Window;

class Builder {
 public:
  Builder(Schedule& schedule, const Graph& graph, TensorList inputs)
      : schedule_(schedule), windows_(schedule.windows), graph_(graph), last_read_(graph.tensors.size()) {
    windows_.resize(graph.tensors.size());
    find_last_reads();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const TensorSpec spec{{inputs[i].sizes(), inputs[i].strides()}, inputs[i].dtype()};
      place(graph.inputs[i], new_buffer(spec, inputs[i].device(), From::Input));
    }
    for (const auto& [id, value] : graph.constants) {
      const TensorSpec spec{{value.sizes(), value.strides()}, value.dtype()};
      place(id, new_buffer(spec, value.device(), From::Constant));
    }
    find_updates();
    for (; now_ < graph.nodes.size(); ++now_) add(graph.nodes[now_]);
    for (const Id id : graph.outputs)
      schedule.outputs.push_back(buffer_of(id).from == From::Constant ? copy_of(id, true) : id);
  }

 private:
  // Of each tensor, or of whatever may be a view of it.
  void find_last_reads() {
    for (const Id id : graph_.outputs) last_read_[id] = SIZE_MAX;
    for (std::size_t i = graph_.nodes.size(); i-- > 0;) {
      const Node& node = graph_.nodes[i];
      const std::size_t until = node.may_view() ? std::max(i, last_read_[node.results[0]]) : i;
      for (const Id id : node.inputs) last_read_[id] = std::max(last_read_[id], until);
    }
  }

  // The results that lead from an input to its update by first arguments, with none on the way seen afterwards.
  void find_updates() {
    std::vector<const Node*> made_by(graph_.tensors.size());
    for (const Node& node : graph_.nodes) {
      if (node.results.size() == 1 && !node.inputs.empty() && !node.may_view()) made_by[node.results[0]] = &node;
    }
    updates_input_.resize(graph_.tensors.size());
    for (const auto& [output, input] : graph_.updates) {
      std::vector<Id> way;
      Id id = graph_.outputs[output];
      for (; made_by[id] != nullptr && (way.empty() || last_read_[id] != SIZE_MAX); id = made_by[id]->inputs[0])
        way.push_back(id);
      for (std::size_t i = 0; id == graph_.inputs[input] && i < way.size(); ++i) updates_input_[way[i]] = input;
    }
  }

  const Schedule::Buffer& buffer_of(Id id) const { return schedule_.buffers[windows_[id].buffer]; }

  Window new_buffer(const TensorSpec& spec, Device device, From from = From::Allocation) {
    schedule_.buffers.push_back(
        {from, device, static_cast<std::size_t>(spec.geometry.extent() * element_size(spec.dtype))});
    needed_until_.push_back(0);
    return {spec, schedule_.buffers.size() - 1};
  }

  void place(Id id, const Window& window) {
    windows_[id] = window;
    needed_until_[window.buffer] = std::max(needed_until_[window.buffer], last_read_[id]);
  }

  Id add_window(const Window& window) {
    windows_.push_back(window);
    return static_cast<Id>(windows_.size() - 1);
  }

  Call kernel_for(const Node& node) const {
    const auto keys =
        keys_of(node.bind([&](Id id) { return make_tensor(buffer_of(id).device, Ref<Storage>(), TensorSpec()); }));
    return node.op->route(keys, KeySet::beneath(Layer::Capture));
  }

  void add_copy(Id to, Id from) {
    static const Operator& copy = Operator::find("copy");
    const Tensor place = make_tensor(kCPU, Ref<Storage>(), TensorSpec());
    const Node node{&copy, {place, place, false}, {to, from}, {to}};
    if (BoxedFill fill = fill_of(kernel_for(node))) {
      schedule_.steps.push_back({node, {}, std::move(fill)});
    } else {
      schedule_.steps.push_back({node, {}, [](Arguments all) { all[0].to<Tensor>().copy_(all[1].to<Tensor>()); }});
    }
  }

  Id copy_of(Id id, bool contiguous) {
    const auto& [geometry, dtype] = windows_[id].spec;
    const TensorSpec spec{
        contiguous ? Geometry::contiguous(geometry.sizes) : Geometry::dense(geometry.sizes, geometry.stride_order()),
        dtype};
    const Id copy = add_window(new_buffer(spec, buffer_of(id).device));
    add_copy(copy, id);
    return copy;
  }

  Id contiguous(Id id) { return windows_[id].spec.geometry.is_contiguous() ? id : copy_of(id, true); }

  // Whether this node may compute `result` in the place of its operand. Others on that buffer must be that very one.
  bool may_overwrite(const Node& node, std::size_t operand, Id result, bool reads_once) const {
    const Window& window = windows_[node.inputs[operand]];
    const Schedule::Buffer& buffer = schedule_.buffers[window.buffer];
    const bool ours =
        buffer.from == From::Input ? updates_input_[result] == window.buffer : buffer.from != From::Constant;
    if (!ours || needed_until_[window.buffer] > now_ || overlaps_itself(window.spec.geometry) ||
        buffer.device != graph_.tensors[result].device) {
      return false;
    }
    return std::ranges::all_of(node.inputs, [&](const Id& id) {
      const Window& other = windows_[id];
      return &id == &node.inputs[operand] || other.buffer != window.buffer ||
             (reads_once && other.spec.dtype == window.spec.dtype && other.spec.geometry == window.spec.geometry);
    });
  }

  // Of a contiguous tensor that nobody reads afterwards.
  bool is_needless_clone(const Node& node) const {
    static const Operator& clone = Operator::find("clone");
    if (node.op != &clone || buffer_of(node.inputs[0]).from == From::Input) return false;
    const MemoryFormat format = node.arguments[1].to<std::optional<MemoryFormat>>().value_or(MemoryFormat::Preserve);
    return (format == MemoryFormat::Preserve || format == MemoryFormat::Contiguous) &&
           windows_[node.inputs[0]].spec.geometry.is_contiguous() && may_overwrite(node, 0, node.results[0], false);
  }

  void add(const Node& node) {
    const ViewKernels* family = view_family(*node.op);
    if (node.may_view()) return place(node.results[0], family != nullptr ? view(node, *family) : reshape(node));
    if (is_needless_clone(node)) return place(node.results[0], windows_[node.inputs[0]]);
    if (family == nullptr || !add_scatter(node, *family)) add_call(node);
  }

  // The view's rule on a window. A value's storage is its own elements, so that one's offset does not count.
  Window take(const Node& node, const ViewKernels& family, Window window, std::size_t tensors) const {
    const int64_t offset = std::exchange(window.spec.geometry.offset, 0);
    if (family.reads != ViewReads::Sizes && window.spec.geometry.is_contiguous())
      window.spec.geometry.make_contiguous();
    const Tensor self = make_tensor(kMeta, Ref<Storage>(), window.spec);
    window.spec = family.make_step(family, self, Arguments(node.arguments).subspan(tensors))->describe(window.spec);
    window.spec.geometry.offset += offset;
    return window;
  }

  Window view(const Node& node, const ViewKernels& family) {
    const Id self = node.inputs[0];
    if (family.reads == ViewReads::Sizes) return take(node, family, windows_[self], 1);
    const ScalarType from = graph_.tensors[self].dtype;
    const ScalarType to = graph_.tensors[node.results[0]].dtype;
    if (family.reads == ViewReads::Strides && from == to) return reshape(node);
    const Id source = element_size(from) == element_size(to) ? contiguous(self) : copy_of(self, true);
    return take(node, family, windows_[source], 1);
  }

  // To the same sizes it stands for `contiguous`.
  Window reshape(const Node& node) {
    Id self = node.inputs[0];
    TensorSpec spec = graph_.tensors[node.results[0]].contiguous();
    const bool packs = view_family(*node.op) == nullptr && spec.geometry.sizes == graph_.tensors[self].sizes;
    if (packs || !find_view_strides(windows_[self].spec.geometry, spec.geometry)) {
      self = contiguous(self);
      find_view_strides(windows_[self].spec.geometry, spec.geometry);
    }
    return {spec, windows_[self].buffer};
  }

  // False where the view overlaps itself, so that the order of the writes matters.
  bool add_scatter(const Node& node, const ViewKernels& family) {
    const Id result = node.results[0];
    if (overlaps_itself(take(node, family, {graph_.tensors[result].contiguous()}, 2).spec.geometry)) return false;
    Id base = node.inputs[0];
    const bool any_strides = family.reads == ViewReads::Sizes;
    const bool is_input = buffer_of(base).from == From::Input;
    const Geometry& geometry = windows_[base].spec.geometry;
    if (!may_overwrite(node, 0, result, false) ||
        !(any_strides ? is_input || geometry.is_dense() : geometry.is_contiguous()))
      base = copy_of(base, !any_strides);
    place(result, windows_[base]);
    add_copy(add_window(take(node, family, windows_[base], 2)), node.inputs[1]);
    return true;
  }

  std::optional<Window> window_to_overwrite(const Node& node, const TensorSpec& spec) const {
    const Overwrites allowed = overwrites(*node.op);
    const std::size_t candidates =
        allowed >= Overwrites::Any ? node.inputs.size() : (allowed == Overwrites::Self ? 1 : 0);
    for (std::size_t i = 0; i < candidates; ++i) {
      const Window& window = windows_[node.inputs[i]];
      const Geometry& geometry = window.spec.geometry;
      const bool fits =
          buffer_of(node.inputs[i]).from == From::Input
              ? geometry.sizes == spec.geometry.sizes &&
                    geometry == windows_[graph_.inputs[window.buffer]].spec.geometry
              : geometry.same_places(spec.geometry) &&
                    std::cmp_equal(buffer_of(node.inputs[i]).bytes, spec.geometry.extent() * element_size(spec.dtype));
      if (fits && window.spec.dtype == spec.dtype &&
          may_overwrite(node, i, node.results[0], allowed >= Overwrites::Any))
        return window;
    }
    return std::nullopt;
  }

  void add_call(Node node) {
    // A user's kernel without a shape rule may count on contiguous tensors, and nested ones always do.
    if (node.has_nested() || (!has_shape_rule(*node.op) && !node.is_repeatable())) {
      for (Id& id : node.inputs) id = contiguous(id);
    }
    const Call call = kernel_for(node);
    BoxedFill fill = fill_of(call);
    Values described(node.op->schema().results.size());
    const auto twin = [&](Id id) {
      return make_tensor(kMeta, Storage::allocate(kMeta, buffer_of(id).bytes), windows_[id].spec);
    };
    if (!described.empty() && !run_on_meta(*node.op, MetaTwins()(node.bind(twin)), described))
      unsupported("{}: its results cannot be described without data, so a graph cannot hold it", node.op->name());
    auto next = node.results.begin();
    for (const Value& result : described) {
      result.for_each_tensor([&](const TensorBase& tensor) {
        const Id id = *next++;
        TensorSpec spec = tensor.is_nested() ? graph_.tensors[id].contiguous() : tensor.spec();
        spec.geometry.offset = 0;
        if (!fill && overlaps_itself(spec.geometry)) spec.geometry.make_contiguous();
        const auto taken = fill && node.results.size() == 1 ? window_to_overwrite(node, spec) : std::nullopt;
        place(id, taken ? *taken : new_buffer(spec, graph_.tensors[id].device, fill ? From::Allocation : From::Kernel));
      });
    }
    schedule_.steps.push_back({std::move(node), fill ? std::nullopt : std::optional(call), std::move(fill)});
  }

  Schedule& schedule_;
  std::vector<Window>& windows_;
  const Graph& graph_;
  std::vector<std::size_t> last_read_;
  std::vector<std::size_t> needed_until_;  // Of each buffer.
  std::vector<std::optional<std::size_t>> updates_input_;
  std::size_t now_ = 0;
};

}  // namespace

Schedule::Schedule(const Graph& graph, TensorList inputs) {
  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  const Builder builder(*this, graph, inputs);
}

std::vector<std::size_t> Schedule::last_uses() const {
  std::vector<std::size_t> last(buffers.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const Id id : steps[i].node.inputs) last[windows[id].buffer] = i;
    for (const Id id : steps[i].node.results) last[windows[id].buffer] = i;
  }
  for (const Id id : outputs) last[windows[id].buffer] = steps.size();
  return last;
}

}  // namespace shunt
