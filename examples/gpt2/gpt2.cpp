#include "gpt2.h"

#include <fstream>

#include <nlohmann/json.hpp>

using shunt::Tensor;

Gpt2::Gpt2(const std::filesystem::path& folder, shunt::Device device) {
  const std::string_view prefix = "transformer.";
  for (const auto& [name, tensor] : shunt::load_safetensors(folder / "model.safetensors"))
    weights_[name.substr(name.starts_with(prefix) ? prefix.size() : 0)] = tensor.to(device);
  std::ifstream file(folder / "config.json");
  if (!file) shunt::fail("cannot read the file '{}'", (folder / "config.json").string());
  const nlohmann::json config = nlohmann::json::parse(file);
  epsilon_ = config.at("layer_norm_epsilon");
  end_of_text_ = config.at("eos_token_id");
  const Tensor& positions = weight("wpe.weight");
  const Tensor by_head = positions.unflatten(1, {config.at("n_head").get<int64_t>(), -1}).transpose(0, 1);
  cache_ =
      positions.new_zeros({config.at("n_layer").get<int64_t>(), 2, by_head.size(0), by_head.size(1), by_head.size(2)});
}

const Tensor& Gpt2::weight(const std::string& name) const {
  if (!weights_.contains(name)) shunt::fail("the model lacks the tensor '{}'", name);
  return weights_.at(name);
}

Tensor Gpt2::project(const Tensor& x, const std::string& name) const {
  return addmm(weight(name + ".bias"), x, weight(name + ".weight"));
}

Tensor Gpt2::normalize(const Tensor& x, const std::string& name) const {
  return layer_norm(x, x.size(-1), weight(name + ".weight"), weight(name + ".bias"), epsilon_);
}

Tensor Gpt2::attend(const Tensor& x, const std::string& name, const Tensor& cache) const {
  const int64_t count = x.size(0);
  const Tensor parts = project(x, name + ".c_attn").view({count, 3, cache.size(1), -1}).permute({1, 2, 0, 3});
  cache.narrow(2, length_, count).copy_(parts.slice(0, 1));
  const Tensor known = cache.narrow(2, 0, length_ + count);
  const Tensor visible = count > 1 ? x.new_ones({count, length_ + count}, shunt::kBool).tril(length_) : Tensor();
  const Tensor mixed = scaled_dot_product_attention(parts[0], known[0], known[1], visible);
  return project(mixed.transpose(0, 1).reshape({count, -1}), name + ".c_proj");
}

Tensor Gpt2::read(const std::vector<int64_t>& tokens) {
  const auto count = std::ssize(tokens);
  if (count == 0 || count > room())
    shunt::fail("the model has room for 1 to {} more tokens, but got {}", room(), count);
  const Tensor& words = weight("wte.weight");
  const Tensor x =
      embedding(words, shunt::tensor(tokens).to(words.device())) + weight("wpe.weight").narrow(0, length_, count);
  for (int64_t layer = 0; layer < cache_.size(0); ++layer) {
    const std::string name = shunt::format("h.{}.", layer);
    x.add_(attend(normalize(x, name + "ln_1"), name + "attn", cache_[layer]));
    x.add_(project(gelu(project(normalize(x, name + "ln_2"), name + "mlp.c_fc"), "tanh"), name + "mlp.c_proj"));
  }
  length_ += count;
  return linear(normalize(x[-1], "ln_f"), words);
}
