#include <cmath>

#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/check/compare.h>
#include <shunt/ops/nested/dense.h>

namespace shunt {
namespace {

template <class T>
std::vector<T> elements_as(const Tensor& tensor) {
  const NoGradGuard no_grad;
  const Tensor host = (tensor.is_nested() ? nested::in_order(tensor) : tensor).to(kCPU, scalar_type_of<T>).contiguous();
  const T* first = host.data_ptr<T>();
  return {first, first + host.numel()};
}

double tolerance(ScalarType dtype) {
  if (is_half(dtype)) return dtype == kHalf ? 4e-3 : 3e-2;
  return dtype == kFloat ? 2e-5 : 1e-10;
}

template <class T>
std::optional<std::string> first_difference(const Tensor& found, const Tensor& expected) {
  const std::vector<T> a = elements_as<T>(found);
  const std::vector<T> b = elements_as<T>(expected);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i]) continue;
    if constexpr (std::floating_point<T>) {
      if (std::isnan(a[i]) && std::isnan(b[i])) continue;
      if (std::isfinite(b[i]) && std::abs(a[i] - b[i]) <= tolerance(found.dtype()) * (1 + std::abs(b[i]))) continue;
    }
    return format("element {} is {}, and not {}", i, a[i], b[i]);
  }
  return std::nullopt;
}

}  // namespace

std::vector<double> elements_of(const Tensor& tensor) { return elements_as<double>(tensor); }

std::optional<std::string> difference(const Tensor& found, const Tensor& expected) {
  if (found.is_nested() && expected.is_nested() &&
      !nested::components_of(found).has_sizes_of(nested::components_of(expected)))
    return format("got {}, and not {}", nested::describe_sizes(found), nested::describe_sizes(expected));
  if (found.defined() != expected.defined() || found.is_nested() != expected.is_nested() ||
      (!found.is_nested() && found.sizes() != expected.sizes()) || found.dtype() != expected.dtype()) {
    return format("got {}, and not {}", summary(found), summary(expected));
  }
  if (!found.defined() || found.is_meta() || expected.is_meta()) return std::nullopt;
  return found.is_floating_point() ? first_difference<double>(found, expected)
                                   : first_difference<int64_t>(found, expected);
}

std::optional<std::string> difference(Arguments found, Arguments expected) {
  const std::vector<Tensor> a = tensors_of(found);
  const std::vector<Tensor> b = tensors_of(expected);
  bool alike = found.size() == expected.size() && a.size() == b.size();
  for (std::size_t i = 0; alike && i < found.size(); ++i) {
    alike = !tensors_of(found.subspan(i, 1)).empty() || to_string(found[i]) == to_string(expected[i]);
  }
  if (!alike) return format("got ({}), and not ({})", join(found), join(expected));
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (const auto text = difference(a[i], b[i])) return format("in tensor {}, {}", i, *text);
  }
  return std::nullopt;
}

std::vector<Tensor> tensors_of(Arguments values) {
  std::vector<Tensor> tensors;
  for (const Value& value : values)
    value.for_each_tensor([&](const TensorBase& tensor) { tensors.push_back(as_tensor(tensor)); });
  return tensors;
}

}  // namespace shunt
