#include <algorithm>
#include <utility>

#include <shunt/backends/cuda/pointwise/pointwise.h>
#include <shunt/backends/cuda/runtime/recording.h>
#include <shunt/backends/cuda/runtime/work.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::cuda {
namespace {

class QueueGuard {
 public:
  QueueGuard(const Gpu& gpu, Queue* queue) : gpu_(gpu), previous_(gpu.exchange_current_queue(queue)) {}
  ~QueueGuard() { gpu_.exchange_current_queue(previous_); }
  QueueGuard(const QueueGuard&) = delete;
  QueueGuard& operator=(const QueueGuard&) = delete;

 private:
  const Gpu& gpu_;
  Queue* previous_;
};

using GraphHandle =
    std::unique_ptr<CUgraph_st, decltype([](cudaGraph_t graph) { check_later(cudaGraphDestroy(graph)); })>;

}  // namespace

Recording::Recording(Gpu& gpu, const std::function<void()>& function)
    : queue_(std::make_shared<Queue>(gpu, Queue::Kind::Recorded)) {
  gpu.current_queue().check_not_recording("record another graph");
  const DeviceGuard current(gpu.device.index());
  // Relaxed, since the function allocates memory and loads kernels as it goes.
  check(cudaStreamBeginCapture(queue_->handle, cudaStreamCaptureModeRelaxed));
  queue_->recording = this;
  std::exception_ptr error;
  try {
    const QueueGuard recorded(gpu, queue_.get());
    function();
    issue_chain();
  } catch (...) {
    error = std::current_exception();
  }
  queue_->recording = nullptr;
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(queue_->handle, &captured);
  const GraphHandle graph(captured);
  if (error) std::rethrow_exception(error);
  check(status);
  check(cudaGraphGetNodes(captured, nullptr, &size_));
  check(cudaGraphInstantiate(&executable_, captured));
}

Recording::~Recording() {
  if (replayed_on_) queue_->wait_for(*replayed_on_);
  check_later(cudaGraphExecDestroy(executable_));
}

void Recording::replay() {
  const Work work(queue_->gpu.device);
  work.queue.check_not_recording("replay a graph");
  const std::scoped_lock lock(replaying_);
  if (replayed_on_.get() != &work.queue) {
    // Replays share their memory, so they take turns.
    if (replayed_on_) work.queue.wait_for(*replayed_on_);
    replayed_on_ = work.queue.shared();
    for (const auto& [storage, held] : held_) work.note(*held.storage, Work::Use::Read);
  }
  if (!draws_.empty()) {
    std::ranges::generate(draws_, next_random_position);
    check(cudaMemcpyAsync(work.target(draw_table_), draws_.data(), draws_.size() * sizeof(RandomPosition),
                          cudaMemcpyHostToDevice, work.stream()));
  }
  check(cudaGraphLaunch(executable_, work.stream()));
  for (const auto& [storage, held] : held_) {
    if (held.written) held.storage->bump_version();
  }
}

void Recording::note_use(Storage& storage, bool writes) {
  if (queue_->gpu.allocator.is_at_home(storage.data(), *queue_)) return;
  held_.try_emplace(&storage, Held{Ref<Storage>::share(&storage)}).first->second.written |= writes;
}

void Recording::add_to_chain(const Formula& formula, Operands operands, const Tensor& result) {
  // What comes from outside is held from here on, and so is always stored.
  note_use(*result.storage(), true);
  if (!chain_.can_add(operands, result)) issue_chain();
  chain_.add(formula, operands, result);
}

void Recording::issue_chain() {
  if (chain_.steps.empty()) return;
  Chain chain = std::exchange(chain_, {});
  chain.drop_unseen_results();
  const auto is_stored = [](const Chain::Step& step) { return static_cast<bool>(step.result.storage); };
  if (std::ranges::any_of(chain.steps, is_stored)) launch(chain, Work(queue_->gpu.device));
}

Tensor Recording::made_now(const std::function<Tensor()>& make) const {
  const QueueGuard outside(queue_->gpu, nullptr);
  Tensor made = make();
  check(cudaStreamSynchronize(queue_->gpu.current_queue().handle));
  return made;
}

const RandomPosition* Recording::add_draw() {
  if (std::ssize(draws_) == kMostDraws) unsupported("a graph can hold {} random draws", kMostDraws);
  if (draws_.empty())
    draw_table_ =
        made_now([&] { return allocate({Geometry::contiguous({kMostDraws, 2}), kLong}, queue_->gpu.device); });
  draws_.emplace_back();
  return draw_table_.raw_data<RandomPosition>() + (draws_.size() - 1);
}

}  // namespace shunt::cuda
