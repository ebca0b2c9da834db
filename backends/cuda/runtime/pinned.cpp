// Host tensors in page-locked memory.
#include <shunt/backends/cuda/cuda.h>
#include <shunt/backends/cuda/runtime/gpu.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/creation.h>

namespace shunt::cuda {
namespace {

class PinnedStorage final : public Storage {
 public:
  explicit PinnedStorage(std::size_t bytes) : Storage(kCPU, lock_pages(bytes), bytes) {}
  // CUDA waits here for any copy that is still under way.
  ~PinnedStorage() override { check_later(cudaFreeHost(data())); }

 private:
  static void* lock_pages(std::size_t bytes) {
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, std::max<std::size_t>(bytes, 1), cudaHostAllocPortable));
    return memory;
  }
};

}  // namespace

Tensor pinned(const Tensor& tensor) {
  if (device_count() == 0) unsupported("pinned: there is no GPU, or no driver for it");
  return make_tensor(kCPU, make_ref<PinnedStorage>(tensor.nbytes()), like(tensor)).copy_(tensor);
}

bool is_pinned(const Tensor& tensor) { return dynamic_cast<const PinnedStorage*>(tensor.storage()) != nullptr; }

}  // namespace shunt::cuda
