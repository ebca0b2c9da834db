#include "random_views.h"

namespace shunt {
namespace {

template <class... Parts, class Take>
DrawnView named(const char* name, const Take& take, const Parts&... parts) {
  return {format("{}({})", name, join(std::vector<std::string>{to_string(parts)...})), take};
}

DrawnView draw_along(const Tensor& tensor, int64_t dim) {
  const int64_t size = tensor.size(dim);
  const int64_t a = draw(0, size - 1);
  const int64_t b = draw(1, size);
  const int64_t step = draw(1, 2);
  const int64_t other = draw(0, tensor.dim() - 1);
  switch (draw(0, 6)) {
    case 0: return named("select", [=](const Tensor& x) { return x.select(dim, a); }, dim, a);
    case 1: return named("slice", [=](const Tensor& x) { return x.slice(dim, a, a + b, step); }, dim, a, a + b, step);
    case 2: return named("unfold", [=](const Tensor& x) { return x.unfold(dim, b, step); }, dim, b, step);
    case 3: return named("last of split", [=](const Tensor& x) { return x.split(b, dim).back(); }, b, dim);
    case 4: return named("unbind", [=](const Tensor& x) { return x.unbind(dim)[a]; }, dim, a);
    case 5:
      if (other != dim)
        return named("diagonal", [=](const Tensor& x) { return x.diagonal(-a, dim, other); }, -a, dim, other);
      [[fallthrough]];
    default: return named("transpose", [=](const Tensor& x) { return x.transpose(dim, other); }, dim, other);
  }
}

}  // namespace

DrawnView draw_view(const Tensor& tensor) {
  const int64_t choice = draw(0, 11);
  if (choice > 4 && tensor.dim() > 0 && tensor.dim() < 5) return draw_along(tensor, draw(0, tensor.dim() - 1));
  if (choice == 0 && tensor.dim() < 4) {
    Sizes sizes = tensor.sizes().vec();
    sizes.insert(sizes.begin(), 2);
    return named("expand", [=](const Tensor& x) { return x.expand(sizes); }, IntArrayRef(sizes));
  }
  if (choice == 1 && tensor.is_contiguous()) {
    const Sizes sizes{draw(1, (tensor.numel() + 1) / 2), tensor.numel() > 2 ? 2 : 1};
    const Sizes strides{draw(1, 2), 1};
    const bool fits = ((sizes[0] - 1) * strides[0]) + sizes[1] <= tensor.numel();
    if (fits)
      return named(
          "as_strided", [=](const Tensor& x) { return x.as_strided(sizes, strides); }, IntArrayRef(sizes),
          IntArrayRef(strides));
  }
  const Sizes sizes = tensor.numel() % 2 == 0 && draw_bool() ? Sizes{2, -1} : Sizes{-1};
  if (choice <= 3 && tensor.reshape(sizes).is_alias_of(tensor))
    return named("view", [=](const Tensor& x) { return x.view(sizes); }, IntArrayRef(sizes));
  if (draw_bool() || tensor.dim() > 3) return named("squeeze", [](const Tensor& x) { return x.squeeze(); });
  const int64_t dim = draw(0, tensor.dim());
  return named("unsqueeze", [=](const Tensor& x) { return x.unsqueeze(dim); }, dim);
}

}  // namespace shunt
