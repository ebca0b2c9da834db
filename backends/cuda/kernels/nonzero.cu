// nonzero, whose size depends on data, and which therefore waits for the device.
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

#include <shunt/backends/cuda/kernels/launcher.cuh>
#include <shunt/ops/core/make_tensor.h>

#include "operators_cuda.h"

namespace shunt::cuda {

Tensor nonzero(const Tensor& self) {
  Launcher launcher(self.device());
  const auto* holds = reinterpret_cast<const std::uint8_t*>(launcher.read<Bool>(self));
  int64_t* found = launcher.room_for<int64_t>(self.numel());
  const Tensor count = launcher.scratch({}, kLong);
  std::size_t bytes = 0;
  const auto select = [&](void* room) {
    check(cub::DeviceSelect::Flagged(room, bytes, thrust::counting_iterator<int64_t>(0), holds, found,
                                     launcher.write<int64_t>(count), self.numel(), launcher.stream()));
  };
  select(nullptr);
  select(launcher.room_for<std::byte>(static_cast<int64_t>(bytes)));

  const int64_t rank = self.dim();
  const int64_t rows = first_element(count).to<int64_t>();
  Tensor result = allocate({Geometry::contiguous({rows, rank}), kLong}, self.device());
  int64_t* indices = launcher.write<int64_t>(result);
  std::array<int64_t, kMaxRank> sizes{};
  std::ranges::copy(self.sizes(), sizes.begin());
  launcher.for_each(rows, [=] __device__(int64_t row) {
    for (int64_t d = rank - 1, rest = found[row]; d >= 0; rest /= sizes[d--])
      indices[(row * rank) + d] = rest % sizes[d];
  });
  return result;
}

}  // namespace shunt::cuda
