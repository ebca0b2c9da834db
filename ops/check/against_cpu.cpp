#include <functional>
#include <optional>

#include <shunt/ops/_draw_normal.h>
#include <shunt/ops/autograd/engine.h>
#include <shunt/ops/check/against_cpu.h>
#include <shunt/ops/check/compare.h>
#include <shunt/ops/check/samples.h>

namespace shunt {
namespace {

constexpr std::size_t kMostProblems = 3;

// A sample, changed one tensor at a time. `position` counts its tensors.
struct Variant {
  std::string name;
  std::function<Tensor(const Tensor& tensor, int position)> change;
  bool differentiates = false;
};

Variant in_dtype(ScalarType dtype, bool first_only) {
  return {format(first_only ? "the first in {}" : "in {}", dtype), [=](const Tensor& tensor, int position) {
            if (!tensor.is_floating_point() || (first_only && position > 0)) return tensor;
            // A negative float has no defined value as a uint8.
            return (dtype == kByte ? tensor.abs() : tensor).to(dtype);
          }};
}

std::vector<Variant> variants_for(const Operator& op) {
  std::vector<Variant> all{{"as it is", [](const Tensor& tensor, int /*position*/) { return tensor; }},
                           {"strided", [](const Tensor& tensor, int /*position*/) { return strided(tensor); }},
                           {"empty", [](const Tensor& tensor, int /*position*/) {
                              return tensor.dim() > 0 ? tensor.slice(0, 0, 0) : tensor;
                            }}};
  // A derived form shares its operator's kernel.
  if (op.traits().origin != nullptr) return all;
  for (const ScalarType dtype : {kBool, kByte, kChar, kShort, kInt, kLong, kHalf, kBFloat16, kDouble})
    all.push_back(in_dtype(dtype, false));
  for (const ScalarType dtype : {kInt, kDouble}) all.push_back(in_dtype(dtype, true));
  all.push_back({"gradients",
                 [](const Tensor& tensor, int /*position*/) {
                   return tensor.is_floating_point() ? tensor.requires_grad_() : tensor;
                 },
                 true});
  return all;
}

// Of the results, by each argument that they depend on.
Values gradients_of(const Operator& op, const Values& arguments, Device device) {
  const Values all = outcome(op, changed(arguments, [](const Tensor& tensor) { return tensor.clone(); }));
  std::vector<Tensor> results = tensors_of(Arguments(all).first(op.schema().results.size()));
  std::erase_if(results, [](const Tensor& result) { return !result.requires_grad(); });
  std::vector<Tensor> cotangents;
  for (const Tensor& result : results)
    cotangents.push_back(_draw_normal(result.sizes(), 1, 0, result.dtype(), kCPU).to(device));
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

Attempt attempt(const Operator& op, const Values& sample, const Variant& variant, Device device) try {
  return {synchronized(device, [&] {
    int position = 0;
    const Values arguments = changed(on_device(op, sample, device),
                                     [&](const Tensor& tensor) { return variant.change(tensor, position++); });
    // A backend may put off its work, and its errors, until they are read.
    return changed(variant.differentiates ? gradients_of(op, arguments, device) : outcome(op, arguments),
                   [](const Tensor& tensor) { return tensor.defined() && !tensor.is_meta() ? tensor.cpu() : tensor; });
  })};
} catch (const Error& error) {
  return {{}, error.what()};
}

std::optional<std::string> problem_of(const Attempt& found, const Attempt& expected) {
  if (found.error && expected.error) return std::nullopt;
  if (expected.error) return format("it accepts what the CPU refuses ({})", *expected.error);
  return found.error ? found.error : difference(found.values, expected.values);
}

}  // namespace

Comparison compare_with_cpu(const Operator& op, Device device) {
  Comparison comparison;
  for (const std::string& sample : samples_of(op)) {
    if (!sample_suits(op, sample)) continue;
    const Values arguments = sample_arguments(op, sample);
    for (const Variant& variant : variants_for(op)) {
      ++comparison.calls;
      const auto problem = problem_of(attempt(op, arguments, variant, device), attempt(op, arguments, variant, kCPU));
      if (problem)
        comparison.problems.push_back(format("{} on ({}), {}: {}", op.name(), sample, variant.name, *problem));
      if (comparison.problems.size() == kMostProblems) return comparison;
    }
  }
  return comparison;
}

}  // namespace shunt
