#include <shunt/backends/cuda/cuda.h>
#include <shunt/backends/cuda/runtime/recording.h>

namespace shunt::cuda {

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

Stream::Stream(Device device) : queue_(std::make_shared<Queue>(Gpu::of(device), Queue::Kind::Own)) {}

Stream Stream::current(Device device) { return Stream(Gpu::of(device).current_queue().shared()); }

Device Stream::device() const { return queue_->gpu.device; }

CUstream_st* Stream::handle() const {
  if (queue_->recording != nullptr) queue_->recording->issue_chain();
  return queue_->handle;
}

void Stream::wait(const Event& event) const {
  queue_->check_not_recording("wait for an event");
  const DeviceGuard current(device().index());
  check(cudaStreamWaitEvent(queue_->handle, event.handle_.get()));
}

void Stream::synchronize() const { queue_->synchronize(); }

StreamGuard::StreamGuard(const Stream& stream) : queue_(stream.queue_) {
  queue_->gpu.current_queue().check_not_recording("change streams");
  previous_ = queue_->gpu.exchange_current_queue(queue_.get());
}

StreamGuard::~StreamGuard() { queue_->gpu.exchange_current_queue(previous_); }

Event::Event(const Stream& stream) : device_(stream.device()) {
  stream.queue_->check_not_recording("make an event");
  const DeviceGuard current(device_.index());
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  handle_.reset(event, [](cudaEvent_t ended) { check_later(cudaEventDestroy(ended)); });
  check(cudaEventRecord(event, stream.handle()));
}

bool Event::has_happened() const {
  const cudaError_t status = cudaEventQuery(handle_.get());
  if (status != cudaErrorNotReady) check(status);
  return status == cudaSuccess;
}

void Event::synchronize() const {
  check(cudaEventSynchronize(handle_.get()));
  Gpu::of(device_).throw_faults();
}

double Event::seconds_since(const Event& earlier) const {
  earlier.synchronize();
  synchronize();
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, earlier.handle_.get(), handle_.get()));
  return milliseconds / 1e3;
}

Graph::Graph(Device device, const std::function<void()>& function)
    : recording_(std::make_unique<Recording>(Gpu::of(device), function)) {}
Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

void Graph::replay() const { recording_->replay(); }

std::size_t Graph::size() const { return recording_->size(); }

MemoryUse memory_use(Device device) {
  const Gpu& gpu = Gpu::of(device);
  std::uint64_t reserved = 0;
  check(cudaMemPoolGetAttribute(gpu.pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
  return {gpu.allocator.bytes_in_use(), reserved};
}

void empty_cache(Device device) {
  Gpu& gpu = Gpu::of(device);
  gpu.allocator.give_back_cached();
  gpu.synchronize();
  check(cudaMemPoolTrimTo(gpu.pool, 0));
}

}  // namespace shunt::cuda
