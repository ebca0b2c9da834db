// GPT-2, which reads a text a few tokens at a time and remembers their keys and values.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <shunt/shunt.h>

class Gpt2 {
 public:
  // The folder has config.json and model.safetensors.
  Gpt2(const std::filesystem::path& folder, shunt::Device device);

  // Gives the score of each token to follow these.
  shunt::Tensor read(const std::vector<int64_t>& tokens);
  int64_t room() const { return cache_.size(3) - length_; }
  int64_t end_of_text() const { return end_of_text_; }

 private:
  using Tensor = shunt::Tensor;

  const Tensor& weight(const std::string& name) const;
  Tensor project(const Tensor& x, const std::string& name) const;
  Tensor normalize(const Tensor& x, const std::string& name) const;
  Tensor attend(const Tensor& x, const std::string& name, const Tensor& cache) const;

  shunt::NamedTensors weights_;
  double epsilon_;
  int64_t end_of_text_;
  Tensor cache_;  // By layer, key or value, head, position and feature.
  int64_t length_ = 0;
};
