// The rules for the tensors that in-place and `out` forms write to, once for all operators and backends.
#pragma once

#include <shunt/dispatcher/value.h>
#include <shunt/ops/core/tensor.h>
#include <shunt/ops/records/record.h>

namespace shunt {

// An `out` argument without elements takes the result's sizes, on new memory.
// It cannot then be among the inputs that are yet to be read.
void resize_if_empty(Tensor& out, const Geometry& result, Arguments inputs = {});

// Refuses `out` arguments that share memory.
void check_apart(TensorList outs);

void check_unusual_destination(const TensorSpec& result, const Tensor& target, Overwrites overwrites);

// Refuses a target that cannot hold the result.
inline void check_destination(const TensorSpec& result, const Tensor& target, Overwrites overwrites) {
  if (!target.is_contiguous() || result.dtype != target.dtype() || result.geometry.sizes != target.geometry().sizes) {
    check_unusual_destination(result, target, overwrites);
  }
}

// Whether a kernel may write to `target` while it reads `input`, which has the same storage.
// For a pointwise operator a partial overlap is an error, as in ATen; any other computes aside and then copies.
bool may_write_while_reading(const Tensor& target, const Tensor& input, bool input_is_self, Overwrites overwrites);

// Where the results of a call go: to the device that it names, or else to that of its tensors, which must agree.
// A tensor without dimensions on the CPU goes with any device.
Device result_device(Arguments arguments, Backend kernel_backend, bool transfers);

}  // namespace shunt
