#include <unordered_map>

#include <shunt/graph/models/named_tensors.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt {

void copy_by_name(const NamedTensors& targets, const NamedTensors& sources) {
  std::vector<std::string> problems;
  for (const auto& [name, target] : targets) {
    const auto found = sources.find(name);
    if (found == sources.end() || !found->second.defined()) {
      problems.push_back(format("'{}' is missing", name));
    } else if (found->second.sizes() != target.sizes() || found->second.dtype() != target.dtype()) {
      problems.push_back(format("'{}' is {}, and not {}", name, summary(found->second), summary(target)));
    }
  }
  if (!problems.empty()) fail("copy_by_name: {}", join(problems, "; "));
  const NoGradGuard no_grad;
  for (const auto& [name, target] : targets) target.copy_(sources.at(name));
}

NamedTensors moved_to(Device device, const NamedTensors& tensors) {
  const NoGradGuard no_grad;
  std::unordered_map<const Storage*, Tensor> storages;
  std::unordered_map<const TensorImpl*, Tensor> handles;
  const auto move = [&](const Tensor& tensor) {
    if (tensor.is_nested()) return tensor.to(device).detach();
    Tensor& moved = storages[tensor.storage()];
    if (!moved.defined()) {
      const Storage& storage = *tensor.storage();
      const bool whole = tensor.geometry().is_dense() && std::cmp_equal(tensor.nbytes(), storage.nbytes());
      const ScalarType dtype = storage.nbytes() % tensor.element_size() == 0 ? tensor.dtype() : kByte;
      moved = (whole ? tensor : window_on(tensor, whole_storage(storage, dtype))).to(device);
    }
    return window_on(moved, tensor.spec());
  };
  NamedTensors all;
  for (const auto& [name, tensor] : tensors) {
    Tensor& handle = handles[tensor.impl()];
    if (!handle.defined()) handle = move(tensor).requires_grad_(tensor.requires_grad());
    all[name] = handle;
  }
  return all;
}

}  // namespace shunt
