// arange, cat and _checked.
#include <shunt/backends/cuda/kernels/launcher.cuh>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

template <class T>
void count_from(T first, T step, const Tensor& result) {
  Launcher launcher(result.device());
  const AnyElements numbers{launcher.target(result), result.dtype()};
  launcher.for_each(result.numel(),
                    [=] __device__(int64_t i) { numbers.store(i, first + (static_cast<T>(i) * step)); });
}

// Contiguous tensors that become bands of columns in one matrix. All counts are of bytes.
struct Bands {
  static constexpr int kMost = 16;
  struct Band {
    const void* data;
    int64_t column;
    int64_t width;
  };

  std::array<Band, kMost> bands;
  int count;
  int64_t rows;
  int64_t row_length;
  void* result;
};

// blockIdx.y is the band.
template <class Unit>
__global__ void __launch_bounds__(kThreads) place_bands(const __grid_constant__ Bands all) {
  await_turn();
  const auto [data, column, width] = all.bands[blockIdx.y];
  constexpr int64_t kUnit = sizeof(Unit);
  const int64_t units = width / kUnit;
  for (int64_t i = (int64_t{blockIdx.x} * kThreads) + threadIdx.x; i < all.rows * units;
       i += int64_t{gridDim.x} * kThreads) {
    const int64_t row = all.rows == 1 ? 0 : i / units;
    static_cast<Unit*>(all.result)[(((row * all.row_length) + column) / kUnit) + i - (row * units)] =
        static_cast<const Unit*>(data)[i];
  }
}

void flush(Launcher& launcher, Bands& all) {
  if (all.count == 0) return;
  int64_t unit = common_unit(all.result, all.rows > 1 ? all.row_length : 0);
  int64_t total = 0;
  for (const auto& [data, column, width] : std::span(all.bands).first(all.count)) {
    unit = common_unit(unit, data, column, width);
    total += all.rows * width;
  }
  const dim3 blocks(Launcher::block_count(ceil_divide(total / unit, int64_t{all.count} * kThreads)), all.count);
  visit_unit(unit, [&]<class Unit>() { launcher.launch(place_bands<Unit>, {blocks, kThreads}, all); });
  all.count = 0;
}

}  // namespace

void arange(const Scalar& start, const Scalar& /*end*/, const Scalar& step, std::optional<ScalarType> /*dtype*/,
            std::optional<Layout> /*layout*/, std::optional<Device> /*device*/, std::optional<bool> /*pin_memory*/,
            const Tensor& result) {
  if (result.is_floating_point()) return count_from(start.to<double>(), step.to<double>(), result);
  count_from(start.to<int64_t>(), step.to<int64_t>(), result);
}

void cat(TensorList tensors, int64_t dim, const Tensor& result) {
  Launcher launcher(result.device());
  const Lines lines(result.sizes(), dim);
  const int64_t slice = lines.stride * result.element_size();
  Bands all{{}, 0, lines.count / lines.stride, lines.length * slice, launcher.target(result)};
  int64_t position = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    if (tensor.is_contiguous() && tensor.dtype() == result.dtype()) {
      all.bands[all.count++] = {launcher.source(tensor), position * slice, tensor.size(dim) * slice};
      if (all.count == Bands::kMost) flush(launcher, all);
    } else {
      copy_elements(rearranged(result, tensor.sizes(), result.strides(), position * lines.stride), tensor);
    }
    position += tensor.size(dim);
  }
  flush(launcher, all);
}

void checked(const Tensor& self, const Tensor& holds, std::string_view problem, const Tensor& result) {
  Launcher launcher(result.device());
  const Bool* flags = launcher.read<Bool>(holds);
  const Alarm alarm = launcher.alarm(lasting_pattern(problem));
  launcher.for_each(holds.numel(), [=] __device__(int64_t i) {
    if (flags[i].bits == 0) alarm.raise();
  });
  // What follows may write to a user's tensor.
  launcher.wait_for_alarms();
  copy_elements(result, self);
}

}  // namespace shunt::cuda
