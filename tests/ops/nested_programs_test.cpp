// Random programs on nested tensors, against the same dense operators on each component.
#include <algorithm>
#include <cmath>

#include <shunt/ops/check/samples.h>

#include "property.h"

namespace shunt {
namespace {

using Tensors = std::vector<Tensor>;

// One step for both: `batch` is 1 for the nested tensor and 0 for a component.
struct Step {
  std::string name;
  std::function<Tensor(const Tensor& x, int64_t batch)> run;
};

// Built in any way, and so in any layout.
Tensor drawn_nested(const Tensors& components, int64_t ragged, bool is_alone) {
  std::vector<int64_t> lengths;
  for (const Tensor& one : components) lengths.push_back(one.size(ragged));
  const int64_t way = is_alone ? draw(0, 3) : 0;
  if (way == 0) return nested_tensor(components, ragged + 1);
  if (way == 1)
    return nested_tensor_from_padded(nested_tensor(components).to_padded_tensor(9), tensor(lengths), ragged + 1);
  Tensors parts;
  std::vector<int64_t> offsets{0};
  for (const Tensor& one : components) {
    Sizes hole = one.sizes().vec();
    hole[ragged] = way == 3 ? draw(0, 2) : 0;
    parts.insert(parts.end(), {one, one.new_full(hole, NAN)});
    offsets.push_back(offsets.back() + one.size(ragged) + hole[ragged]);
  }
  const Tensor joined = cat(parts, ragged);
  return nested_tensor_from_jagged(draw_layout(zeros_like(joined)).copy_(joined), tensor(offsets), tensor(lengths),
                                   ragged + 1);
}

Step draw_step(const Tensor& x) {
  const int64_t rank = x.dim() - 1;
  const int64_t a = draw(0, rank - 1);
  const int64_t b = draw(0, rank - 1);
  const bool regular = x.sizes()[a + 1] >= 0;
  Sizes sizes(x.sizes().begin() + 1 + b, x.sizes().end());
  for (int64_t& size : sizes) size = size < 0 || draw_bool() ? 1 : size;
  const Tensor dense = randn(sizes, x.options());
  const Tensor weight = randn({3, std::max<int64_t>(x.sizes().back(), 0)}, x.options());
  const int64_t start = draw(-2, 1);
  const auto step = [&](const std::string& name, const auto& run) {
    return Step{format("{} ({}, {})", name, a, b), run};
  };
  std::vector<Step> steps{
      step("transpose", [=](const Tensor& t, int64_t n) { return t.transpose(a + n, b + n); }),
      step("slice", [=](const Tensor& t, int64_t n) { return t.slice(a + n, start, {}, 1 + (b % 2)); }),
      step("flatten", [=](const Tensor& t, int64_t n) { return t.flatten(std::min(a, b) + n, std::max(a, b) + n); }),
      step("unflatten", [=](const Tensor& t, int64_t n) { return t.dim() - n < 4 ? t.unflatten(a + n, {-1, 1}) : t; }),
      step("contiguous", [=](const Tensor& t, int64_t /*n*/) { return t.contiguous(); }),
      step("pointwise", [=](const Tensor& t, int64_t /*n*/) { return (t * dense).sin() + t; }),
      step("softmax", [=](const Tensor& t, int64_t n) { return b == 0 ? t.softmax(a + n) : t.log_softmax(a + n); }),
      step("centre", [=](const Tensor& t, int64_t n) { return t - t.mean(a + n, true); }),
      step("sum", [=](const Tensor& t,
                      int64_t n) { return t * t.sum(a == b ? Sizes{a + n} : Sizes{a + n, b + n}, true).cos(); }),
      step("cumsum", [=](const Tensor& t, int64_t n) { return t.cumsum(a + n).flip(b + n); }),
      step("cat", [=](const Tensor& t, int64_t n) { return cat({t, t.tanh()}, a + n); }),
      step("write", [=](const Tensor& t, int64_t n) {
        const Tensor copy = t.clone();
        copy.slice(a + n, start).transpose(a + n, b + n).mul_(t.slice(a + n, start).transpose(a + n, b + n));
        return copy.add_(dense);
      })};
  if (regular && rank > 1 && x.size(a + 1) > 0)
    steps.push_back(step("select", [=](const Tensor& t, int64_t n) { return t.select(a + n, -1); }));
  if (x.sizes().back() > 0) {
    steps.push_back(
        step("linear", [=](const Tensor& t, int64_t /*n*/) { return layer_norm(linear(t, weight), 3, {}, {}, 0.1); }));
  }
  if (rank == 2)
    steps.push_back(
        step("matmul", [=](const Tensor& t, int64_t /*n*/) { return t.matmul(t.transpose(-1, -2)).tanh().matmul(t); }));
  if (rank >= 2 && x.sizes().back() > 0) {
    steps.insert(steps.end(), 2, step("attention", [=](const Tensor& t, int64_t /*n*/) {
                   return scaled_dot_product_attention(t, t.sin(), t, {}, 0, b == 0);
                 }));
  }
  return steps[draw(0, std::ssize(steps) - 1)];
}

// The values, and the first and second gradients.
Tensors differentiated(const Tensors& results, const Tensors& leaves, bool twice) {
  Tensors all = results;
  Tensor loss = leaves[0].sum() * 0;
  for (const Tensor& result : results)
    loss = loss + (result * arange(result.numel(), result.options()).view(result.sizes())).sin().sum();
  for (const bool again : {true, false}) {
    if (again && !twice) continue;
    Tensor next = leaves[0].sum() * 0;
    const Tensors gradients = autograd::grad(loss, leaves, {}, true, again, true);
    for (std::size_t i = 0; i < leaves.size(); ++i)
      next = next + all.emplace_back(gradients[i].defined() ? gradients[i] : zeros_like(leaves[i])).sin().sum();
    loss = next;
  }
  return all;
}

void check_program(Device device, bool compiled) {
  const int64_t rank = draw(1, 3);
  const int64_t ragged = draw(0, rank - 1);
  const int64_t second = draw(0, 3) == 0 ? draw(0, rank - 1) : ragged;
  Sizes sizes(rank);
  for (int64_t& size : sizes) size = draw(1, 4);
  Tensors leaves(draw(1, 4));
  for (Tensor& leaf : leaves) {
    for (const int64_t dim : {ragged, second}) sizes[dim] = draw(0, 4);
    leaf = randn(sizes, TensorOptions(kDouble).device(device)).requires_grad_();
  }
  Tensor x = drawn_nested(leaves, ragged, second == ragged);
  Tensors expected = leaves;
  std::string story = format("from {}", component_sizes(x));
  for (int64_t count = draw(1, 5); count > 0; --count) {
    if (draw(0, 7) == 0 && expected.size() > 1) {
      x = x.slice(0, 1);
      expected.erase(expected.begin());
    }
    const Step step = draw_step(x);
    story += ", " + step.name;
    for (Tensor& one : expected) one = step.run(one, 0);
    const std::string error = error_of([&] { x = compiled ? compile(step.run)(x, 1) : step.run(x, 1); });
    require(error == "no error", format("{}: {}", story, error));
  }
  const Tensors found = differentiated(x.unbind(), leaves, !compiled);
  expected = differentiated(expected, leaves, !compiled);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Tensor scale = expected[i].nan_to_num().abs().sum() + 1;
    require_close((found[i] / scale).to(kFloat), (expected[i] / scale).to(kFloat), format("{}, tensor {}", story, i));
  }
}

// A sample's tensor as a batch of two, of which the second is shorter.
Tensor doubled(const Tensor& tensor) {
  return tensor.dim() == 0 ? tensor
                           : nested_tensor({tensor, tensor.slice(0, 0, std::max<int64_t>(tensor.size(0) - 1, 1))});
}

}  // namespace

TEST_CASE("a program on a nested tensor gives what it gives on each component, to the second derivative", "[nested]") {
  check_property(400, [] { check_program(kCPU, false); });
  check_property(200, [] { check_program(kCPU, true); });
  check_property(60, [] { check_program(kLazy, false); });
  check_property(
      60, [] { functionalize(check_program, draw_from({Remove::Mutations, Remove::MutationsAndViews}))(kCPU, false); });
}

TEST_CASE("reshape is a view exactly when it is one for every component", "[nested]") {
  check_property(300, [] {
    Tensors components(draw(1, 3));
    for (Tensor& one : components) one = randn({draw(0, 3), 2, 6});
    const int64_t a = draw(0, 2);
    const int64_t step = draw(1, 2);
    const Tensor x = drawn_nested(components, 0, true).slice(3, 0, 6, step).transpose(1, a + 1);
    Sizes sizes = draw_from<Sizes>({{}, {2}, {3}, {3, 2}, {1, 6}});
    sizes.insert(sizes.begin() + draw(0, std::ssize(sizes)), -1);
    Sizes all = sizes;
    all.insert(all.begin(), -1);
    const Tensor reshaped = x.reshape(all);
    bool views = true;
    for (int64_t i = 0; i < x.size(0); ++i) {
      views = views && x[i].reshape(sizes).is_alias_of(x);
      require_close(reshaped[i], x[i].reshape(sizes));
    }
    require(reshaped.is_alias_of(x) == views && (error_of([&] { x.view(all); }) == "no error") == views,
            "it is a view for other components");
  });
}

TEST_CASE("every operator that takes nested tensors gives what it gives on each, and the others say so", "[nested]") {
  int agreed = 0;
  for (const Operator* op : Operator::all()) {
    for (const std::string& sample : samples_of(*op)) {
      if (!sample_suits(*op, sample)) continue;
      INFO(op->name() << " on (" << sample << ")");
      Values arguments = changed(sample_arguments(*op, sample), doubled);
      const Tensors tensors = tensors_of(arguments);
      if (std::ranges::none_of(tensors, &Tensor::is_nested)) continue;
      const Values before = changed(arguments, [](const Tensor& tensor) { return tensor.clone(); });
      bool names_dims = false;
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        const Parameter& parameter = op->schema().arguments[i];
        if (parameter.name.find("dim") == std::string::npos || arguments[i].is_none() || parameter.name == "keepdim")
          continue;
        Sizes dims = parameter.type.list ? arguments[i].to<IntArrayRef>().vec() : Sizes{arguments[i].to<int64_t>()};
        for (int64_t& dim : dims) dim += dim >= 0 ? 1 : 0;
        arguments[i] = parameter.type.list ? Value(dims) : Value(dims[0]);
        names_dims = names_dims || !dims.empty();
      }
      // An error is allowed: the sample need not suit the shorter component.
      Tensors found;
      if (error_of([&] { found = tensors_of((*op)(arguments)); }) != "no error") continue;
      // Without dimensions, a dense result is of the whole batch. Others are random, or go by their own sizes.
      const bool whole = !names_dims && std::ranges::none_of(found, &Tensor::is_nested);
      const bool random = (op->name() + sample).find("dropout") != std::string::npos;
      if (whole || random || op->schema().find_argument("size")) continue;
      for (int64_t i = 0; i < 2; ++i) {
        const Tensors expected = tensors_of((*op)(changed(
            before, [&](const Tensor& tensor) { return tensor.is_nested() ? tensor[i].clone() : tensor.clone(); })));
        if (op->name().starts_with("squeeze")) break;  // A ragged size of 1 stays.
        REQUIRE(found.size() == expected.size());
        for (std::size_t k = 0; k < found.size(); ++k) CHECK_CLOSE(found[k][i], expected[k]);
      }
      ++agreed;
    }
  }
  CHECK(agreed > 300);
}

}  // namespace shunt
