#include <algorithm>
#include <memory>
#include <mutex>

#include <shunt/backends/cuda/kernels/copies.h>
#include <shunt/backends/cuda/replayed.h>
#include <shunt/backends/cuda/runtime/recording.h>
#include <shunt/graph/executor.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::cuda {
namespace {

// A recording freezes what the host reads, and a user's kernel may read anything.
bool can_record(const Graph& graph) {
  const auto on_one_device = [&](const Graph::Type& type) { return type.device == graph.tensors[0].device; };
  return std::ranges::all_of(graph.tensors, on_one_device) &&
         std::ranges::all_of(graph.nodes, &Graph::Node::is_repeatable);
}

Tensor blank_like(const Tensor& tensor) {
  return allocate({Geometry::dense(tensor.sizes(), tensor.geometry().stride_order()), tensor.dtype()}, tensor.device());
}

// A CUDA graph has its addresses built in. Inputs that stay where they are, as weights do, are read in place. The
// others are copied in, and the outputs are copied out.
class Replayed {
 public:
  Replayed(const Graph& graph, Executor executor)
      : executor_(std::move(executor)),
        gpu_(Gpu::of(graph.tensors[0].device)),
        launches_(std::ranges::count(graph.nodes, false, &Graph::Node::may_view)),
        copies_out_(graph.outputs.size() - graph.updates.size()),
        is_copied_(graph.inputs.size()) {}

  std::vector<Tensor> run(TensorList inputs) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || !prepare(inputs)) {
      lock = {};
      return executor_(inputs);
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (is_copied_[i]) copy_elements(inputs_[i], inputs[i]);
    }
    recording_->replay();
    std::vector<Tensor> outputs;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const Tensor& output = outputs.emplace_back(views_input_[i] ? twin_of(outputs_[i]) : blank_like(outputs_[i]));
      if (!views_input_[i]) copy_elements(output, outputs_[i]);
    }
    return outputs;
  }

 private:
  // Tells whether there is a recording for these inputs, on the stream of the first run.
  bool prepare(TensorList inputs) {
    Queue& queue = gpu_.current_queue();
    if (has_given_up_ || queue.recording != nullptr) return false;
    if (!queue_) {
      queue_ = queue.shared();
      for (const Tensor& input : inputs) inputs_.push_back(twin_of(input));
      return false;
    }
    if (queue_.get() != &queue) return false;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (const auto& deferred = inputs[i].storage()->deferred) Ref(deferred)->materialize(*inputs[i].storage());
      if (is_copied_[i] || (inputs[i].is_alias_of(inputs_[i]) && inputs[i].geometry() == inputs_[i].geometry()))
        continue;
      is_copied_[i] = true;
      inputs_[i] = blank_like(inputs[i]);
      recording_.reset();
    }
    if (2 * (1 + copies_out_ + std::ranges::count(is_copied_, true)) > launches_) return give_up();
    return recording_ || record();
  }

  bool record() try {
    outputs_.clear();
    const DeferredDrawsGuard drawn_in_each_replay;
    recording_ = std::make_unique<Recording>(gpu_, [&] { outputs_ = executor_(inputs_); });
    views_input_.clear();
    for (const Tensor& output : outputs_) {
      const std::size_t input = std::ranges::find(inputs_, output.storage(), &Tensor::storage) - inputs_.begin();
      views_input_.push_back(input < inputs_.size() && !is_copied_[input]);
    }
    return true;
  } catch (const Error&) {
    // Some kernel waits for the device, or the graph's own memory does not fit. If more is wrong, the executor says so.
    return give_up();
  }

  bool give_up() {
    has_given_up_ = true;
    inputs_.clear();
    outputs_.clear();
    recording_.reset();
    return false;
  }

  Executor executor_;
  Gpu& gpu_;
  std::size_t launches_;
  std::size_t copies_out_;
  std::mutex mutex_;
  bool has_given_up_ = false;
  std::shared_ptr<Queue> queue_;
  std::vector<Tensor> inputs_;
  std::vector<bool> is_copied_;
  std::unique_ptr<Recording> recording_;
  std::vector<Tensor> outputs_;
  std::vector<bool> views_input_;
};

}  // namespace

Executable compile_graph(const Graph& graph) {
  Executor executor(graph);
  if (graph.nodes.empty() || !can_record(graph)) return executor;
  return [replayed = std::make_shared<Replayed>(graph, std::move(executor))](TensorList inputs) {
    const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
    return replayed->run(inputs);
  };
}

}  // namespace shunt::cuda
