// All calls of MPI. Each exchange opens with the ranks comparing what they are about to do, so that a rank which
// has gone another way, or has ended, is an error on all of them and not a hang. Tensors are contiguous, on the CPU.
#pragma once

#include <string_view>

#include <shunt/ops/core/tensor.h>

namespace dist::world {

using shunt::Tensor;

// `reduce` is "sum", "max" or "min". These two take neither bools nor the half types.
void all_reduce(const Tensor& tensor, std::string_view reduce);
void reduce_scatter(const Tensor& source, const Tensor& share);
void all_gather(const Tensor& source, const Tensor& all);
void broadcast(const Tensor& tensor, int root);

// Sums on another thread, after all earlier exchanges and before all later ones.
void start_sum(const Tensor& tensor);
// For those sums. Throws the first of their errors.
void wait();

}  // namespace dist::world
