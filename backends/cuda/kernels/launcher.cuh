// Launching the kernels that nvcc compiles, on elements of the device's own types.
#pragma once

#include <array>
#include <optional>
#include <type_traits>

#include <shunt/backends/cuda/kernels/copies.h>
#include <shunt/backends/cuda/kernels/shapes.h>
#include <shunt/backends/cuda/runtime/element.cuh>
#include <shunt/backends/cuda/runtime/turn.cuh>
#include <shunt/backends/cuda/runtime/work.h>
#include <shunt/ops/core/lane_types.h>

namespace shunt::cuda {

using DeviceTypes = TypeList<Bool, std::uint8_t, std::int8_t, std::int16_t, int, int64_t, F16, B16, float, double>;

template <class T>
constexpr auto kDtype = static_cast<ScalarType>(DeviceTypes::index_of<T>());

// Calls `[&]<class T>() { ... }` with the one of these types that the dtype names.
template <class... Types, class Visitor>
void visit_among(ScalarType dtype, const Visitor& visitor) {
  if (!((dtype == kDtype<Types> && (visitor.template operator()<Types>(), true)) || ...))
    unsupported("there is no kernel for {} on cuda", dtype);
}

template <class Visitor>
void visit_floating(ScalarType dtype, const Visitor& visitor) {
  visit_among<float, B16, F16, double>(dtype, visitor);
}

template <class Visitor>
void visit_any(ScalarType dtype, const Visitor& visitor) {
  [&]<class... Types>(TypeList<Types...>) { visit_among<Types...>(dtype, visitor); }(DeviceTypes());
}

// For moving bytes: a type of the size that `common_unit` gives.
template <class Visitor>
void visit_unit(int64_t bytes, const Visitor& visitor) {
  [&]<class... Units>(TypeList<Units...>) {
    static_cast<void>(((bytes == sizeof(Units) && (visitor.template operator()<Units>(), true)) || ...));
  }(TypeList<uint4, uint2, unsigned, unsigned short, unsigned char>());
}

// Elements of a dtype that is known only at run time, for stores that are few.
struct AnyElements {
  template <class T>
  __device__ void store(int64_t index, T value) const {
    store_among(DeviceTypes(), index, value);
  }

  template <class... Types, class T>
  __device__ void store_among(TypeList<Types...> /*types*/, int64_t index, T value) const {
    ((dtype == kDtype<Types> ? void(static_cast<Types*>(data)[index] = convert<Types>(value)) : void()), ...);
  }

  void* data;
  ScalarType dtype;
};

inline constexpr int kThreads = 256;

template <class Body>
__global__ void __launch_bounds__(kThreads) for_each_index(int64_t count, const __grid_constant__ Body body) {
  await_turn();
  const int64_t index = (int64_t{blockIdx.x} * kThreads) + threadIdx.x;
  if (index < count) body(index);
}

class Launcher : public Work {
 public:
  using Work::Work;

  // Contiguous, and converted if need be.
  template <class T>
  const T* read(const Tensor& tensor) {
    return static_cast<const T*>(source(packed(tensor, kDtype<T>)));
  }
  // Null if it is absent.
  template <class T>
  const T* read(const std::optional<Tensor>& tensor) {
    return given(tensor) ? read<T>(*tensor) : nullptr;
  }
  // Contiguous. Where that is not the result itself, `finish` copies it there.
  template <class T>
  T* write(const Tensor& result) {
    return static_cast<T*>(target(staged(result, kDtype<T>)));
  }
  template <class T>
  T* room_for(int64_t count) {
    return static_cast<T*>(target(scratch(count * int64_t{sizeof(T)}, kByte)));
  }

  int64_t resident_threads() const {
    return int64_t{gpu.properties.multiProcessorCount} * gpu.properties.maxThreadsPerMultiProcessor;
  }

  static unsigned block_count(int64_t blocks) {
    if (blocks > INT32_MAX) unsupported("on cuda, this needs {} blocks, and a kernel can have 2^31", blocks);
    return static_cast<unsigned>(blocks);
  }

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), Grid grid, std::type_identity_t<Parameters>... parameters) {
    std::array<void*, sizeof...(Parameters)> addresses{static_cast<void*>(&parameters)...};
    // The driver runs the code for the latest of these that the device can.
    int architecture = 0;
    for (const int built : {__CUDA_ARCH_LIST__}) {
      if (built / 10 <= gpu.architecture()) architecture = built / 10;
    }
    Work::launch(reinterpret_cast<const void*>(kernel), architecture, grid, addresses.data());
  }

  // Runs `body(index)` in a thread for each index.
  template <class Body>
  void for_each(int64_t count, const Body& body) {
    if (count > 0) launch(for_each_index<Body>, {block_count(ceil_divide(count, kThreads)), kThreads}, count, body);
  }
};

}  // namespace shunt::cuda
