#include <shunt/ops/_draw_normal.h>
#include <shunt/ops/autograd/engine.h>
#include <shunt/ops/check/against_cpu.h>
#include <shunt/ops/check/compare.h>
#include <shunt/ops/check/guards.h>
#include <shunt/ops/check/samples.h>

namespace shunt {
namespace {

// Of the results, by each argument that they depend on.
Values gradients_of(const Operator& op, const Values& arguments, Device device) {
  const Values all = outcome(op, changed(arguments, [](const Tensor& tensor) { return tensor.clone(); }));
  std::vector<Tensor> results = tensors_of(Arguments(all).first(op.schema().results.size()));
  std::erase_if(results, [](const Tensor& result) { return !result.requires_grad(); });
  std::vector<Tensor> cotangents;
  for (const Tensor& result : results) cotangents.push_back(cotangent_for(result).to(device));
  Values gradients;
  for (const Tensor& input : results.empty() ? std::vector<Tensor>() : tensors_of(arguments)) {
    if (!input.requires_grad()) continue;
    try {
      gradients.emplace_back(autograd::grad(results, input, cotangents, true, false, true)[0]);
    } catch (const Error& error) {
      // Such as a loss's class weights. That the CPU has no derivative either shows in the count.
      if (error.kind() != ErrorKind::Unsupported) throw;
    }
  }
  return gradients;
}

struct Attempt {
  Values values;
  std::optional<std::string> error;
};

Attempt attempt(const Trial& trial, Device device) try {
  return {synchronized(device, [&] {
    const Operator& op = *trial.op;
    const Values arguments = trial.arguments(device);
    // A backend may put off its work, and its errors, until they are read.
    return changed(trial.differentiates ? gradients_of(op, arguments, device) : outcome(op, arguments),
                   [](const Tensor& tensor) { return tensor.defined() && !tensor.is_meta() ? tensor.cpu() : tensor; });
  })};
} catch (const std::exception& error) {
  return {{}, error.what()};
}

void add_variants(std::vector<Trial>& all, const Operator& op, const std::string& sample) {
  const auto add = [&](std::string variant, decltype(Trial::change) change) {
    all.push_back({&op, sample, std::move(variant), std::move(change)});
  };
  const auto add_in = [&](ScalarType dtype, bool first_only) {
    add(format(first_only ? "the first in {}" : "in {}", dtype), [=](const Tensor& tensor, int position) {
      if (!tensor.is_floating_point() || (first_only && position > 0)) return tensor;
      // A negative float has no defined value as a uint8.
      return (dtype == kByte ? tensor.abs() : tensor).to(dtype);
    });
  };
  add("as it is", [](const Tensor& tensor, int /*position*/) { return tensor; });
  add("strided", [](const Tensor& tensor, int /*position*/) { return strided(tensor); });
  add("empty",
      [](const Tensor& tensor, int /*position*/) { return tensor.dim() > 0 ? tensor.slice(0, 0, 0) : tensor; });
  // A derived form shares its operator's kernel.
  if (op.traits().origin != nullptr) return;
  for (const ScalarType dtype : {kBool, kByte, kChar, kShort, kInt, kLong, kHalf, kBFloat16, kDouble})
    add_in(dtype, false);
  for (const ScalarType dtype : {kInt, kDouble}) add_in(dtype, true);
  add("gradients", [](const Tensor& tensor, int /*position*/) {
    return tensor.is_floating_point() ? tensor.requires_grad_() : tensor;
  });
  all.back().differentiates = true;
}

}  // namespace

Values Trial::arguments(Device device) const {
  int position = 0;
  return changed(on_device(*op, sample_arguments(*op, sample), device),
                 [&](const Tensor& tensor) { return change(tensor, position++); });
}

std::optional<std::string> Trial::problem_on(Device device) const {
  const Attempt expected = attempt(*this, kCPU);
  // First, while a stray write can reach only the guards.
  if (!expected.error && !differentiates) {
    const Arguments results = Arguments(expected.values).first(op->schema().results.size());
    if (auto problem = problem_between_guards(*op, arguments(kCPU), results, device)) return problem;
  }
  const Attempt found = attempt(*this, device);
  if (found.error && expected.error) return std::nullopt;
  if (expected.error) return format("it accepts what the CPU refuses ({})", *expected.error);
  return found.error ? found.error : difference(found.values, expected.values);
}

std::vector<Trial> trials_of(const Operator& op) {
  std::vector<Trial> all;
  for (const std::string& sample : samples_of(op)) {
    if (sample_suits(op, sample)) add_variants(all, op, sample);
  }
  return all;
}

std::string to_string(const Trial& trial) {
  return format("{} on ({}), {}", trial.op->name(), trial.sample, trial.variant);
}

Tensor cotangent_for(const Tensor& result) { return _draw_normal(result.sizes(), 1, 0, result.dtype(), kCPU); }

}  // namespace shunt
