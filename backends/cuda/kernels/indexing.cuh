// What reading and writing at indices share.
#pragma once

#include <shunt/backends/cuda/kernels/launcher.cuh>

namespace shunt::cuda {

// Contiguous indices into one dimension of a tensor.
struct Index {
  Index(Launcher& launcher, const int64_t* indices, int64_t along, int64_t length, int64_t step, bool wraps)
      : values(indices),
        dim(along),
        size(length),
        stride(step),
        least(wraps ? -length : 0),
        alarm(launcher.alarm("index {} is out of range for dimension {}, of size {}")) {}

  // Negative for one that is out of range.
  __device__ int64_t offset(int64_t i) const {
    const int64_t value = values[i];
    if (value >= least && value < size) return (value < 0 ? value + size : value) * stride;
    alarm.raise(value, dim, size);
    return -1;
  }

  const int64_t* values;
  int64_t dim;
  int64_t size;
  int64_t stride;
  int64_t least;
  Alarm alarm;
};

// Elements of a tensor, in the order [before, picks, after]. Each is at the sum of an offset from each of the three.
struct Selection {
  // What `self[indices]` selects.
  static Selection by_indices(Launcher& launcher, const Tensor& self, OptionalTensorList indices, bool wraps);
  // What `gather` reads.
  static Selection by_element(Launcher& launcher, const Tensor& self, int64_t dim, const Tensor& index);

  // Negative if its index is out of range.
  __device__ int64_t offset_of_pick(int64_t pick) const {
    const int64_t offset = index.offset(pick);
    return offset < 0 ? offset : offset + beside[pick][0];
  }
  int64_t count() const { return before.count * picks * after.count; }

  struct Position {
    int64_t before;
    int64_t pick;
    int64_t after;
  };
  __device__ Position position(int64_t i) const {
    const int64_t outer = after.count == 1 ? i : i / after.count;
    const int64_t first = before.count == 1 ? 0 : outer / picks;
    return {first, outer - (first * picks), i - (outer * after.count)};
  }

  Index index;
  int64_t picks;
  Places<> beside;  // What a pick's own place adds.
  Places<> before;
  Places<> after;
};

}  // namespace shunt::cuda
