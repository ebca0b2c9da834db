#include <algorithm>
#include <atomic>

#include <shunt/graph/capture/recorder.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/records/destination.h>
#include <shunt/ops/records/fill.h>

namespace shunt::capture {
namespace {

constinit thread_local Recorder* innermost = nullptr;
constinit std::atomic<std::uint64_t> recorders = 0;

struct Recorded final : DeferredContents {
  Recorded(std::uint64_t by, Graph::Id as) : recorder(by), id(as) {}
  void materialize(Storage& /*storage*/) override {}

  std::uint64_t recorder;
  Graph::Id id;
};

void record_call(Call call, Arguments arguments, Results results) {
  if (innermost == nullptr) fail_escaped();
  innermost->record(call.op(), arguments, results);
}

}  // namespace

void fail_escaped() {
  fail(
      "a tensor that was made while a function was traced has no data; return it, or copy_ it to a tensor from "
      "outside");
}

Recorder::Recorder() : number_(++recorders) {}

Recorder::Scope::Scope(Recorder& recorder) : outer_(std::exchange(innermost, &recorder)) {}

Recorder::Scope::~Scope() { innermost = outer_; }

Tensor Recorder::value(Graph::Id id) const {
  const Graph::Type& type = graph.tensors[id];
  const TensorSpec spec = type.contiguous();
  Tensor value =
      make_tensor(type.device, Storage::traced(type.device, spec.geometry.numel() * element_size(spec.dtype)), spec);
  value.storage()->deferred = make_ref<Recorded>(number_, id);
  value.impl()->keys |= Layer::Capture;
  return value;
}

Graph::Id Recorder::id_of(const TensorBase& value) const {
  const auto* recorded = dynamic_cast<const Recorded*>(value.storage()->deferred.get());
  if (recorded == nullptr || recorded->recorder != number_) fail_escaped();
  return recorded->id;
}

Graph::Id Recorder::read(const Tensor& tensor) const {
  const ExcludeGuard on_values(functionalization::kUserLayers);
  return id_of(functionalization::read(tensor));
}

void Recorder::record(const Operator& op, Arguments arguments, Results results) {
  if (std::ranges::any_of(op.schema().results, [](const Parameter& result) { return !result.type.is_tensor(); }))
    unsupported("a value cannot be read while a function is traced; return the tensor, and read it then");
  const Call kernel = op.route(keys_of(arguments), KeySet::beneath(Layer::Capture));
  if (kernel.kernel().is_missing) return kernel.run(arguments, results);
  if (!results.empty() && !run_on_meta(op, MetaTwins()(arguments), results)) {
    unsupported(
        "a traced function needs the sizes of its results, but they depend on data, or it has no shape rule "
        "and no Meta kernel");
  }
  const Device device = result_device(arguments, Backend::CPU, transfers(op) || !has_shape_rule(op));
  std::vector<Graph::Id> operands;
  for (const Value& argument : arguments)
    argument.for_each_tensor([&](const TensorBase& tensor) { operands.push_back(id_of(nested::dense_of(tensor))); });
  std::vector<Graph::Type> types;
  std::vector<nested::Components::Shared> components;
  for (const Value& result : results) {
    result.for_each_tensor([&](const TensorBase& twin) {
      types.emplace_back(nested::dense_of(twin).spec(), device);
      if (!twin.is_nested()) return;
      const nested::Components& own = nested::components_of(twin);
      components.resize(types.size());
      components.back() = own.is_dense() && own.offset() == 0 ? nested::shared(own) : own.contiguous();
      types.back().sizes = {twin.numel()};
    });
  }
  Graph::Node& node = graph.add_call(op, arguments, std::move(operands), types);
  std::size_t next = 0;
  for (Value& result : results) {
    result.replace_tensors([&](const TensorBase& twin) {
      const std::size_t i = next++;
      if (!twin.defined()) return Tensor();
      return twin.is_nested() ? nested::nest(value(node.results[i]), components[i]) : value(node.results[i]);
    });
  }
  node.components = std::move(components);
}

Registration register_capture() { return register_fallback(Layer::Capture, record_call); }

}  // namespace shunt::capture
