// Factories that draw no random numbers.
#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/threads.h>

#include "operators_cpu.h"

namespace shunt {

using std::optional;

void cpu::empty(IntArrayRef /*size*/, optional<ScalarType> /*dtype*/, optional<Layout> /*layout*/,
                optional<Device> /*device*/, optional<bool> /*pin_memory*/, optional<MemoryFormat> /*memory_format*/,
                const Tensor& /*result*/) {}

void cpu::empty_strided(IntArrayRef /*size*/, IntArrayRef /*stride*/, optional<ScalarType> /*dtype*/,
                        optional<Layout> /*layout*/, optional<Device> /*device*/, optional<bool> /*pin_memory*/,
                        const Tensor& /*result*/) {}

void cpu::full(IntArrayRef /*size*/, const Scalar& fill_value, optional<ScalarType> /*dtype*/,
               optional<Layout> /*layout*/, optional<Device> /*device*/, optional<bool> /*pin_memory*/,
               const Tensor& result) {
  fill_elements(result, fill_value);
}

void cpu::arange(const Scalar& start, const Scalar& /*end*/, const Scalar& step, optional<ScalarType> /*dtype*/,
                 optional<Layout> /*layout*/, optional<Device> /*device*/, optional<bool> /*pin_memory*/,
                 const Tensor& result) {
  const auto count_as = [&]<class T>(T first, T distance) {
    const Staged staged(result, scalar_type_of<T>);
    T* numbers = staged.data<T>();
    parallel_for(result.numel(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) numbers[i] = first + (static_cast<T>(i) * distance);
    });
    staged.finish();
  };
  // As in ATen, integers count from a truncated start in truncated steps.
  if (result.is_floating_point()) {
    count_as(start.to<double>(), step.to<double>());
  } else {
    count_as(start.to<int64_t>(), step.to<int64_t>());
  }
}

}  // namespace shunt
