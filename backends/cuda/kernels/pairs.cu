#include <cub/device/device_radix_sort.cuh>

#include <shunt/backends/cuda/kernels/pairs.cuh>

namespace shunt::cuda {

void Pairs::sort(Launcher& launcher, int bits) {
  if (count <= 1 || bits == 0) return;
  const Pairs spare(launcher, count);
  cub::DoubleBuffer<std::uint64_t> both_keys(keys, spare.keys);
  cub::DoubleBuffer<int64_t> both_values(values, spare.values);
  std::size_t bytes = 0;
  const auto run = [&](void* room) {
    check(cub::DeviceRadixSort::SortPairs(room, bytes, both_keys, both_values, count, 0, bits, launcher.stream()));
  };
  run(nullptr);
  run(launcher.room_for<std::byte>(static_cast<int64_t>(bytes)));
  keys = both_keys.Current();
  values = both_values.Current();
}

}  // namespace shunt::cuda
