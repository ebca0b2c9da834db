// Training in several processes, which `mpirun` starts. A program that includes this links libshunt_mpi.so.
#pragma once

#include <cstdint>
#include <vector>

#include <shunt/graph/models/named_tensors.h>

#include "collectives.h"

namespace dist {

// Without `mpirun`, these are 0 and 1.
int rank();
int world_size();

// Each rank has the same parameters, and its own share of each batch.
class DataParallel {
 public:
  // Gives every rank the values of rank 0. `parameters` is a list, a map or a plain struct of tensors.
  template <class Parameters>
  explicit DataParallel(const Parameters& parameters, int64_t bucket_bytes = 4 << 20) {
    start(tensors_in(parameters), bucket_bytes);
  }

  // `loss.backward()`, after which each `grad()` is its mean over the ranks. A bucket of gradients is sent as soon as
  // it is complete, while backward goes on. To accumulate, call plain `backward` for all but the last part.
  void backward(const Tensor& loss) const;

 private:
  class Pass;

  struct Bucket {
    Tensor flat;  // The gradients, and then for each whether this rank has it.
    std::vector<Tensor> parameters;
    std::vector<Tensor> windows;
  };

  void start(const std::vector<Tensor>& parameters, int64_t bucket_bytes);

  std::vector<Bucket> buckets_;
};

}  // namespace dist
