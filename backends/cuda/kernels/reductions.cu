// Sums, products and extremes over any dimensions.
#include <limits>

#include <shunt/backends/cuda/kernels/reduce.cuh>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

template <class T, bool kMultiplies>
struct Accumulate {
  // Integers wrap.
  using Total = std::conditional_t<Real<Wide<T>>, Wide<T>, std::uint64_t>;

  __device__ Total identity() const { return kMultiplies ? 1 : 0; }
  __device__ Total of(T element, int64_t /*line*/, int64_t /*position*/) const { return widen(element); }
  __device__ Total combine(Total a, Total b) const { return kMultiplies ? a * b : a + b; }
  __device__ void store(int64_t offset, Total total) const { results.store(offset, total); }

  const T* input;
  AnyElements results;
};

// The least is the greatest of the mirror images, so one kernel finds either. NaN beats every number.
template <class T>
struct Extreme {
  using Total = Wide<T>;
  using Limits = std::numeric_limits<Total>;

  __device__ Total mirrored(Total x) const {
    if constexpr (Real<Total>) return least ? -x : x;
    if constexpr (Whole<Total>) return least ? ~x : x;
  }
  __device__ Total identity() const { return Real<Total> ? -Limits::infinity() : Limits::min(); }
  __device__ Total of(T element, int64_t /*line*/, int64_t /*position*/) const { return mirrored(widen(element)); }
  __device__ Total combine(Total a, Total b) const { return a > b || a != a ? a : b; }
  __device__ void store(int64_t offset, Total total) const { results.store(offset, mirrored(total)); }

  const T* input;
  AnyElements results;
  bool least;
};

template <class T>
struct FirstExtreme : Extreme<T> {
  struct Total {
    Wide<T> value;
    int64_t position;
  };

  __device__ Total identity() const { return {Extreme<T>::identity(), INT64_MAX}; }
  __device__ Total of(T element, int64_t line, int64_t position) const {
    return {Extreme<T>::of(element, line, position), position};
  }
  __device__ Total combine_in_order(Total a, Total b) const {
    return !(b.value <= a.value) && a.value == a.value ? b : a;
  }
  __device__ Total combine(Total a, Total b) const {
    const bool a_is_nan = a.value != a.value;
    const bool tie = a.value == b.value || (a_is_nan && b.value != b.value);
    return (tie ? a.position < b.position : a.value > b.value || a_is_nan) ? a : b;
  }
  __device__ void store(int64_t offset, Total total) const {
    static_cast<int64_t*>(this->results.data)[offset] = total.position;
  }
};

// Calls `[&]<class T>(const T* input, const Geometry&)` with the tensor as that dtype, or as one that holds it.
template <class Visitor>
void visit_input(Launcher& launcher, const Tensor& tensor, ScalarType dtype, const Visitor& visitor) {
  Tensor input = tensor.dtype() == dtype ? launcher.here(tensor) : launcher.packed(tensor, dtype);
  if (dtype == kChar || dtype == kShort) input = launcher.packed(input, kInt);
  visit_among<float, B16, F16, double, int64_t, int, std::uint8_t, Bool>(
      input.dtype(), [&]<class T>() { visitor(static_cast<const T*>(launcher.source(input)), input.geometry()); });
}

template <bool kMultiplies>
void accumulate(const Tensor& self, OptionalIntArrayRef dims, const Tensor& result) {
  if (self.numel() == 0) return fill_elements(result, kMultiplies ? 1 : 0);
  Launcher launcher(result.device());
  // Elements are first converted to the result's dtype, where that could change them or their total.
  const bool as_they_are =
      (result.dtype() == kLong && !self.is_floating_point()) || (result.dtype() == kFloat && is_half(self.dtype()));
  visit_input(launcher, self, as_they_are ? self.dtype() : result.dtype(),
              [&]<class T>(const T* input, const Geometry& geometry) {
                reduce(launcher, {geometry, DimSet::reduced(dims, self.dim())},
                       Accumulate<T, kMultiplies>{input, {launcher.target(result), result.dtype()}});
              });
}

template <template <class> class Reducer>
void find_extremes(const Tensor& self, IntArrayRef dims, bool least, const Tensor& result) {
  Launcher launcher(result.device());
  visit_input(launcher, self, self.dtype(), [&]<class T>(const T* input, const Geometry& geometry) {
    const Extreme<T> extreme{input, {launcher.target(result), result.dtype()}, least};
    const bool needs_positions = !kSame<Reducer<T>, Extreme<T>> && dims.empty();
    reduce(launcher, {geometry, DimSet::reduced(dims, self.dim()), needs_positions}, Reducer<T>{extreme});
  });
}

}  // namespace

void sum(const Tensor& self, OptionalIntArrayRef dim, bool /*keepdim*/, std::optional<ScalarType> /*dtype*/,
         const Tensor& result) {
  accumulate<false>(self, dim, result);
}

void prod(const Tensor& self, int64_t dim, bool /*keepdim*/, std::optional<ScalarType> /*dtype*/,
          const Tensor& result) {
  accumulate<true>(self, dim, result);
}

void amax(const Tensor& self, IntArrayRef dim, bool /*keepdim*/, const Tensor& result) {
  find_extremes<Extreme>(self, dim, false, result);
}

void amin(const Tensor& self, IntArrayRef dim, bool /*keepdim*/, const Tensor& result) {
  find_extremes<Extreme>(self, dim, true, result);
}

void argmax(const Tensor& self, std::optional<int64_t> dim, bool /*keepdim*/, const Tensor& result) {
  find_extremes<FirstExtreme>(self, dim ? IntArrayRef(*dim) : IntArrayRef(), false, result);
}

void argmin(const Tensor& self, std::optional<int64_t> dim, bool /*keepdim*/, const Tensor& result) {
  find_extremes<FirstExtreme>(self, dim ? IntArrayRef(*dim) : IntArrayRef(), true, result);
}

}  // namespace shunt::cuda
