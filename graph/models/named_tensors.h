// Tensors under their names, as files and models have them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <shunt/ops/core/leaves.h>

namespace shunt {

using NamedTensors = std::map<std::string, Tensor>;

// The defined tensors of any list, map or plain struct, in order.
template <class T>
std::vector<Tensor> tensors_in(const T& value) {
  std::vector<Tensor> all;
  for_each_tensor_in(value, [&](const Tensor& tensor) {
    if (tensor.defined()) all.push_back(tensor);
  });
  return all;
}

// The same, named by their positions: "model.0", "model.1", ...
template <class T>
NamedTensors numbered(const std::string& prefix, const T& value) {
  NamedTensors named;
  for (const Tensor& tensor : tensors_in(value)) named.emplace(format("{}.{}", prefix, named.size()), tensor);
  return named;
}

// Copies into each target the source of the same name. If one is missing, or has other sizes or another dtype, it
// names them all and writes nothing.
void copy_by_name(const NamedTensors& targets, const NamedTensors& sources);

// New leaves on that device. They have the same strides, and share what the given ones share. A storage that is there
// already is not copied.
NamedTensors moved_to(Device device, const NamedTensors& tensors);

}  // namespace shunt
