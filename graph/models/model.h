// A model that PyTorch exported, with `torch.export.save`.
//
//   const Model model("resnet.pt2");
//   const Tensor scores = model({pictures})[0];
#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include <shunt/graph/models/named_tensors.h>

namespace shunt {
namespace exported {
struct Listing;
}

// It calls operators as any function does, so it records gradients, and `compile` takes it. Copies share their state.
class Model {
 public:
  explicit Model(const std::filesystem::path& path);

  // In the order of `input_names` and `output_names`.
  std::vector<Tensor> operator()(TensorList inputs) const;
  std::vector<Tensor> operator()(std::initializer_list<Tensor> inputs) const { return (*this)(TensorList(inputs)); }
  NamedTensors operator()(const NamedTensors& inputs) const;

  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;

  // Under PyTorch's names. Tied weights are one tensor. Change them in place, as `copy_by_name` does.
  NamedTensors parameters() const;
  // Those, the buffers and the constants.
  const NamedTensors& state() const { return state_; }

  Device device() const { return device_; }
  // The same model, with its state on that device.
  Model to(Device device) const;

 private:
  std::shared_ptr<const exported::Listing> listing_;
  NamedTensors state_;
  Device device_;
};

}  // namespace shunt
