// Asking what a call would give without running it, through twins of its tensors on the Meta backend.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// Makes twins that share storages as their originals do.
class MetaTwins {
 public:
  Tensor operator()(const TensorBase& tensor);
  // Devices become Meta too.
  Values operator()(Arguments arguments);

 private:
  using Entry = std::pair<const Storage* const, Ref<Storage>>;
  std::map<const Storage*, Ref<Storage>, std::less<>, pool::Allocator<Entry>> storages_;
};

// Runs the operator's Meta kernel, which checks the arguments and describes the results, unseen by any layer.
// False if the results cannot be known without data.
bool run_on_meta(const Operator& op, Arguments twins, Results results);

}  // namespace shunt
