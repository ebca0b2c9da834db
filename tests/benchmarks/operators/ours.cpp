// Times boxed calls of every operator on its first sample, as it is and enlarged, and prints each case as a line of
// JSON for peer.cpp: time-operators THREADS WORD
#include <algorithm>
#include <iostream>

#include <shunt/graph/json_writer.h>
#include <shunt/ops/check/against_cpu.h>
#include <shunt/ops/check/compare.h>
#include <shunt/ops/check/samples.h>
#include <shunt/shunt.h>

#include "fastest.h"

namespace {

using namespace shunt;
using Json = nlohmann::json;

constexpr int64_t kLarge = 1 << 18;
constexpr std::array kVariants{"as it is", "strided", "in float64", "in bfloat16", "in int64", "gradients"};

// The peer makes other elements, in the same range.
Json described(const Tensor& tensor) {
  const Tensor range = tensor.numel() > 0 ? tensor.detach().to(kDouble) : zeros({1});
  return {{"dtype", to_string(tensor.dtype())}, {"size", tensor.sizes().vec()},
          {"stride", tensor.strides().vec()},   {"least", range.min().item<double>()},
          {"most", range.max().item<double>()}, {"requires_grad", tensor.requires_grad()}};
}

void time_case(const Trial& trial, const char* size, const Values& plain) try {
  const Operator& op = *trial.op;
  int position = 0;
  const Values arguments =
      changed(plain, [&](const Tensor& tensor) { return trial.change(tensor.clone(), position++); });
  std::vector<Tensor> leaves = tensors_of(arguments);
  Json line{{"op", op.name()},
            {"size", size},
            {"variant", trial.variant},
            {"tensors", Json::array()},
            {"args", Json::object()}};
  for (const Tensor& tensor : leaves) line["tensors"].push_back(described(tensor));
  for (std::size_t i = 0; i < arguments.size(); ++i)
    line["args"][op.schema().arguments[i].name] = argument_json(arguments[i], [] { return "%"; });
  std::erase_if(leaves, [](const Tensor& tensor) { return !tensor.requires_grad(); });
  const Tensor cotangent = trial.differentiates ? cotangent_for(tensors_of(op(arguments)).at(0)) : Tensor();
  line["ours"] = fastest([&] {
    const Values results = op(arguments);
    if (trial.differentiates) autograd::grad(tensors_of(results)[0], leaves, cotangent, false, false, true);
  });
  std::cout << line << '\n' << std::flush;
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the operator does not take this variant.
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) fail("usage: time-operators THREADS WORD");
  set_num_threads(std::stoi(argv[1]));
  for (const Operator* op : Operator::all()) {
    if (op->traits().samples.empty() || op->name().find(argv[2]) == std::string::npos) continue;
    const std::string& sample = op->traits().samples[0];
    const Values small = sample_arguments(*op, sample);
    const std::optional<Values> large = enlarged_arguments(*op, sample, kLarge);
    const bool has_floats = std::ranges::any_of(tensors_of(small), &Tensor::is_floating_point);
    for (const Trial& trial : trials_of(*op)) {
      if (trial.sample != sample || std::ranges::count(kVariants, trial.variant) == 0 ||
          (!has_floats && trial.variant != kVariants[0]))
        continue;
      time_case(trial, "small", small);
      if (large) time_case(trial, "large", *large);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
