#include <array>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

#include <shunt/backends/cuda/runtime/gpu.h>
#include <shunt/dispatcher/base/error.h>

namespace shunt::cuda {
namespace {

constexpr int kMostDevices = 64;
constexpr int kLeastMajorVersion = 8;

struct ThreadState {
  Queue* queue = nullptr;
  std::optional<std::uint64_t> faults_seen;  // From its first use of the device.
};
constinit thread_local std::array<ThreadState, kMostDevices> thread_states;

cudaDeviceProp properties_of(int index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index));
  if (properties.major < kLeastMajorVersion) {
    unsupported("cuda:{} ({}) has compute capability {}.{}, and shunt needs {}.0", index,
                std::string_view(properties.name), properties.major, properties.minor, kLeastMajorVersion);
  }
  return properties;
}

// One of our own, so that the application's default pool keeps its settings.
cudaMemPool_t make_pool(int index) {
  cudaMemPoolProps wanted{};
  wanted.allocType = cudaMemAllocationTypePinned;
  wanted.location.type = cudaMemLocationTypeDevice;
  wanted.location.id = index;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &wanted));
  std::uint64_t kept = std::numeric_limits<std::uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
  return pool;
}

bool caches_by_environment() {
  const char* setting = std::getenv("SHUNT_CUDA_CACHE");  // NOLINT(concurrency-mt-unsafe): nothing here sets any.
  return setting == nullptr || std::string_view(setting) != "0";
}

void check_exists(int index) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    unsupported("there is no GPU for the cuda backend, or no driver for it: {}", cudaGetErrorString(status));
  }
  count = std::min(count, kMostDevices);
  if (index >= count) fail("there is no device cuda:{}; the last is cuda:{}", index, count - 1);
}

}  // namespace

DeviceGuard::DeviceGuard(int index) noexcept : index_(index), previous_(index) {
  check_later(cudaGetDevice(&previous_));
  if (previous_ != index_) check_later(cudaSetDevice(index_));
}

DeviceGuard::~DeviceGuard() {
  if (previous_ != index_) check_later(cudaSetDevice(previous_));
}

Gpu::Gpu(int index)
    : device(find_backend("CUDA"), index),
      properties(properties_of(index)),
      pool(make_pool(index)),
      allocator(caches_by_environment()),
      default_queue_(std::make_shared<Queue>(*this, Queue::Kind::Default)) {}

Gpu& Gpu::of(int index) {
  static constinit std::array<std::atomic<Gpu*>, kMostDevices> gpus{};
  if (index < kMostDevices && gpus[index] != nullptr) [[likely]] {
    return *gpus[index];
  }
  check_exists(index);
  static constinit std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const DeviceGuard current(index);
  if (gpus[index] == nullptr) gpus[index] = new Gpu(index);
  return *gpus[index];
}

Gpu& Gpu::of(Device device) {
  static const Backend backend = Device("cuda").backend();
  if (device.backend() != backend)
    fail("expected tensors on one device, but got cuda and {}; move one with to()", device);
  return of(device.index());
}

Queue& Gpu::current_queue() {
  ThreadState& state = thread_states[device.index()];
  if (!state.faults_seen) state.faults_seen = faults.count();
  return state.queue != nullptr ? *state.queue : *default_queue_;
}

Queue* Gpu::exchange_current_queue(Queue* queue) const {
  return std::exchange(thread_states[device.index()].queue, queue);
}

void* Gpu::allocate(std::size_t bytes) {
  if (void* block = bytes < properties.totalGlobalMem ? allocator.allocate(bytes, current_queue()) : nullptr)
    return block;
  constexpr std::size_t kMiB = 1 << 20;
  fail("{} is out of memory: {} MiB were asked for, and tensors hold {} of its {} MiB", device,
       (bytes + kMiB - 1) / kMiB, allocator.bytes_in_use() / kMiB, properties.totalGlobalMem / kMiB);
}

void Gpu::synchronize() {
  current_queue().check_not_recording("wait for the device");
  const DeviceGuard current(device.index());
  check(cudaDeviceSynchronize());
  throw_faults();
}

void Gpu::throw_faults() {
  current_queue();
  const DeviceGuard current(device.index());
  faults.throw_unseen(*thread_states[device.index()].faults_seen);
  throw_kept_failure();
}

Queue::Queue(Gpu& owner, Kind kind) : Arena(kind == Kind::Recorded), gpu(owner), kind_(kind) {
  if (kind == Kind::Default) return;
  const DeviceGuard current(gpu.device.index());
  check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
  gpu.has_other_streams = true;
}

Queue::~Queue() {
  give_back_cached();
  if (kind_ != Kind::Default) check_later(cudaStreamDestroy(handle));
}

void Queue::synchronize() {
  check_not_recording("wait for the device");
  const DeviceGuard current(gpu.device.index());
  check(cudaStreamSynchronize(handle));
  gpu.throw_faults();
}

void Queue::check_not_recording(std::string_view action) const {
  if (recording != nullptr) fail("cannot {} while a graph is being recorded: its work has not run", action);
}

void* Queue::take(std::size_t bytes) {
  const DeviceGuard current(gpu.device.index());
  // A graph's memory is allocated now, and not in each replay.
  cudaStream_t order = kind_ == Kind::Recorded ? cudaStreamPerThread : handle;
  void* block = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&block, bytes, gpu.pool, order);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status);
  if (order != handle) check(cudaStreamSynchronize(order));
  return block;
}

void Queue::give_back(void* block) noexcept {
  const DeviceGuard current(gpu.device.index());
  check_later(cudaFreeAsync(block, handle));
}

void Queue::wait_for(Arena& other) noexcept {
  const DeviceGuard current(gpu.device.index());
  cudaEvent_t event = nullptr;
  check_later(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  check_later(cudaEventRecord(event, static_cast<Queue&>(other).handle));
  check_later(cudaStreamWaitEvent(handle, event));
  check_later(cudaEventDestroy(event));
}

void Queue::settle() {
  const DeviceGuard current(gpu.device.index());
  if (recording == nullptr) check(cudaDeviceSynchronize());
}

}  // namespace shunt::cuda
