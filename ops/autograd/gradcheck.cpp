#include <cmath>

#include <shunt/ops/_draw_normal.h>
#include <shunt/ops/autograd/engine.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/gradcheck.h>
#include <shunt/ops/check/compare.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/zeros_like.h>

namespace shunt::autograd {
namespace {

// Of a contiguous tensor, as a view.
Tensor elements_in(const Tensor& tensor) { return tensor.is_nested() ? nested::flat(tensor) : tensor.view({-1}); }

Tensor contiguous_zeros_like(const Tensor& tensor) { return zeros_like(tensor.detach(), {}, MemoryFormat::Contiguous); }

// Fresh leaves with the inputs' values, and one element moved.
std::vector<Tensor> leaves_like(TensorList inputs, std::size_t moved = 0, int64_t element = 0, double distance = 0) {
  std::vector<Tensor> leaves;
  for (const Tensor& input : inputs) {
    const Tensor& leaf = leaves.emplace_back(input.detach().clone(MemoryFormat::Contiguous));
    if (distance != 0 && leaves.size() == moved + 1) elements_in(leaf)[element].add_(distance);
    leaf.requires_grad_(input.requires_grad());
  }
  return leaves;
}

// Row i has the gradient of element i of the result, or nothing for zeros.
std::vector<std::vector<double>> jacobian(const Tensor& result, const Tensor& input) {
  std::vector<std::vector<double>> rows(result.numel());
  for (int64_t i = 0; i < result.numel() && result.requires_grad(); ++i) {
    const Tensor cotangent = contiguous_zeros_like(result);
    elements_in(cotangent)[i].fill_(1);
    const Tensor gradient = grad(result, input, cotangent, true, false, true)[0];
    if (gradient.defined()) rows[i] = elements_of(gradient);
  }
  return rows;
}

void check_input(const TensorFunction& function, TensorList inputs, std::size_t index, GradcheckOptions options) {
  const std::vector<Tensor> leaves = leaves_like(inputs);
  std::vector<std::vector<std::vector<double>>> recorded;
  for (const Tensor& result : function(leaves)) recorded.push_back(jacobian(result, leaves[index]));
  for (int64_t element = 0; element < inputs[index].numel(); ++element) {
    const std::vector<Tensor> above = function(leaves_like(inputs, index, element, options.step));
    const std::vector<Tensor> below = function(leaves_like(inputs, index, element, -options.step));
    for (std::size_t result = 0; result < above.size(); ++result) {
      if (!above[result].is_floating_point()) continue;
      const std::vector<double> slopes = elements_of((above[result] - below[result]) / (2 * options.step));
      for (std::size_t i = 0; i < slopes.size(); ++i) {
        const double found = recorded[result][i].empty() ? 0 : recorded[result][i][element];
        if (std::abs(found - slopes[i]) <=
            options.absolute_tolerance + (options.relative_tolerance * std::abs(slopes[i])))
          continue;
        fail(
            "gradcheck: element {} of result {} by element {} of input {}: backward gives {}, and finite differences "
            "{}",
            i, result, element, index, found, slopes[i]);
      }
    }
  }
}

}  // namespace

void gradcheck(const TensorFunction& function, TensorList inputs, GradcheckOptions options) {
  const AutoGradMode recording(true);
  bool any = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].requires_grad()) continue;
    if (inputs[i].dtype() != kDouble)
      fail("gradcheck: input {} is {}, but finite differences need float64", i, inputs[i].dtype());
    check_input(function, inputs, i, options);
    any = true;
  }
  if (!any) fail("gradcheck: no input needs gradients");
}

void gradgradcheck(const TensorFunction& function, TensorList inputs, GradcheckOptions options) {
  const AutoGradMode recording(true);
  const auto needing_gradients = [](std::vector<Tensor> tensors) {
    std::erase_if(tensors, [](const Tensor& tensor) { return !tensor.requires_grad(); });
    return tensors;
  };
  std::vector<Tensor> all = inputs.vec();
  for (const Tensor& result : needing_gradients(function(leaves_like(inputs)))) {
    const Tensor cotangent = contiguous_zeros_like(result).to(kDouble);
    elements_in(cotangent).copy_(_draw_normal(result.numel(), 0, std::ssize(all), kDouble, result.device()));
    all.push_back(cotangent.requires_grad_());
  }
  const auto gradients = [&](TensorList given) {
    const TensorList own = given.first(inputs.size());
    std::vector<Tensor> found = grad(needing_gradients(function(own)), needing_gradients(own.vec()),
                                     given.subspan(own.size()), true, true, true);
    std::erase_if(found, [](const Tensor& gradient) { return !gradient.defined(); });
    return found;
  };
  gradcheck(gradients, all, options);
}

}  // namespace shunt::autograd
