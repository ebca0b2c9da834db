// The CUDA kernels against the CPU's, at sizes that reach each of their paths. `shunt check` covers the small ones.
#include <shunt/ops/core/make_tensor.h>

#include "property.h"

namespace shunt {
namespace {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensors(TensorList)>;

// With its strides and offset.
Tensor on_gpu(const Tensor& tensor) {
  return window_on(window_on(tensor, whole_storage(*tensor.storage(), tensor.dtype())).to("cuda"), tensor.spec());
}

Tensor drawn(IntArrayRef sizes, ScalarType dtype) {
  const Tensor numbers =
      is_floating(dtype) ? randn(sizes).to(dtype) : randint(dtype == kBool ? 2 : 100, sizes).to(dtype);
  return draw_bool() ? numbers : draw_layout(numbers);
}

ScalarType draw_floating() { return draw_from({kFloat, kFloat, kDouble, kHalf, kBFloat16}); }
ScalarType draw_numeric() { return draw_bool() ? draw_floating() : draw_from({kByte, kChar, kShort, kInt, kLong}); }

// A long dimension anywhere among short ones, or now and then enough lines to fill the device.
Sizes draw_box() {
  if (draw(0, 7) == 0) return draw_from<Sizes>({{2, 4100, 1032}, {9000, 3, 333}, {1, 130'000, 72}});
  Sizes sizes{draw_from({1, 3, 33}), draw_from({1, 2, 40})};
  const int64_t room = 3'000'000 / (sizes[0] * sizes[1]);
  sizes.insert(sizes.begin() + draw(0, 2),
               std::min<int64_t>(room, draw_from({1, 7, 100, 1025, 5000, 70'000, 1'000'003})));
  return sizes;
}

// Sums lose digits in proportion to their largest terms.
void require_like_cpu(const std::string& name, const Function& function, const Tensors& inputs) {
  Tensors moved;
  for (const Tensor& input : inputs) moved.push_back(on_gpu(input));
  const Tensors found = function(moved);
  const Tensors expected = function(inputs);
  const std::string context =
      format("{} of {}", name,
             join(inputs, "; ", [](const Tensor& input) { return format("{} {}", input.dtype(), input.geometry()); }));
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto scaled = [&](const Tensor& tensor) {
      if (!tensor.is_floating_point() || expected[i].numel() == 0) return tensor;
      return tensor.cpu() / std::max(1.0, expected[i].nan_to_num(0, 0, 0).abs().max().item<double>());
    };
    require_close(scaled(found[i]), scaled(expected[i]), format("{}, result {}", context, i));
  }
}

// The result, and then its gradient by each input.
Function with_gradients(const std::function<Tensor(TensorList)>& function) {
  return [=](TensorList inputs) {
    Tensors leaves;
    for (const Tensor& input : inputs) leaves.push_back(input.detach().requires_grad_());
    const Tensor result = function(leaves);
    const Tensor cotangent = arange(result.numel(), kDouble).sin().view(result.sizes()).to(result.options());
    Tensors all = autograd::grad(result, leaves, cotangent);
    all.insert(all.begin(), result.detach());
    return all;
  };
}

}  // namespace

TEST_CASE("pointwise operators and copies take any layout", "[gpu]") {
  check_property(40, [] {
    const Sizes sizes = draw_bool() ? draw_box() : Sizes{draw_from({16, 17}), 64, draw_from({128, 129})};
    Sizes narrower = sizes;
    if (draw_bool()) narrower[draw(0, 2)] = 1;
    const ScalarType dtype = draw_numeric();
    require_like_cpu("pointwise",
                     [](TensorList x) -> Tensors {
                       return {x[0] * x[1],
                               x[0] > x[1],
                               x[0].flip({0, 2}),
                               x[0].transpose(0, 2).contiguous(),
                               cat({x[0], x[0].contiguous(), x[0]}, 1),
                               x[0].clone().add_(x[1])};
                     },
                     {drawn(sizes, dtype), drawn(narrower, dtype)});
  });
}

TEST_CASE("reductions take any dimensions", "[gpu]") {
  check_property(80, [] {
    const Sizes dims = draw_from<Sizes>({{0}, {1}, {2}, {0, 2}, {0, 1}, {1, 2}, {0, 1, 2}});
    const Tensor input = drawn(draw_box(), draw_numeric());
    if (input.is_floating_point() && draw(0, 3) == 0) input[0][0][draw(0, input.size(2) - 1)].fill_(NAN);
    require_like_cpu(format("reducing {}", dims),
                     [&](TensorList x) -> Tensors {
                       return {x[0].sum(dims),
                               x[0].amax(dims),
                               x[0].amin(dims),
                               x[0].argmax(dims[0]),
                               x[0].argmin(),
                               (x[0] > 0).any(dims),
                               (x[0].ne(0) * 2 - 1).prod(dims[0])};
                     },
                     {input});
  });
}

TEST_CASE("scans and sorts take any length", "[gpu]") {
  check_property(60, [] {
    const int64_t dim = draw(0, 2);
    const Tensor input = drawn(draw_box(), draw_numeric());
    const int64_t k = std::min<int64_t>(input.size(dim), draw_from({1, 50, 1024, 1025}));
    const bool descending = draw_bool();
    require_like_cpu(format("scanning and sorting {}, k {}", dim, k),
                     [&](TensorList x) -> Tensors {
                       const auto [values, indices] = x[0].sort(dim, descending);
                       return {
                           x[0].cumsum(dim), (x[0].to(kDouble).sin() / 1000 + 1).cumprod(dim), values,
                           indices,          std::get<1>(x[0].topk(k, dim, descending)),       (x[0] > 1).nonzero()};
                     },
                     {input});
  });
  const Tensor factors = ones({5000});
  factors[3000].fill_(INFINITY);
  factors[4500].zero_();
  CHECK_CLOSE(factors.to("cuda").cumprod(0), factors.cumprod(0));
}

TEST_CASE("softmax and cross entropy take any length, forward and backward", "[gpu]") {
  check_property(50, [] {
    const int64_t dim = draw(0, 2);
    const Tensor input = drawn(draw_box(), draw_floating());
    require_like_cpu(format("softmax {}", dim), with_gradients([&](TensorList x) { return x[0].softmax(dim); }),
                     {input});
    require_like_cpu(format("log_softmax {}", dim), with_gradients([&](TensorList x) { return x[0].log_softmax(dim); }),
                     {input});
    const Sizes sizes = draw_from<Sizes>({{70'000, 10}, {37, 9000}, {300, 300}});
    const Tensor targets = randint(sizes[1], {sizes[0]});
    const Tensor scores = drawn(sizes, draw_from({kFloat, kDouble, kBFloat16}));
    const Tensor weights = rand({sizes[1]}).to(scores.dtype());
    const int64_t reduction = draw(0, 2);
    require_like_cpu("cross entropy", with_gradients([&](TensorList x) {
                       return cross_entropy_loss(x[0], targets.to(x[0].device()), weights.to(x[0].device()), reduction,
                                                 3);
                     }),
                     {scores});
  });
}

TEST_CASE("norms take rows and channels of any length, forward and backward", "[gpu]") {
  check_property(60, [] {
    const Sizes sizes = draw_from<Sizes>(
        {{1, 300, 64}, {1, 3000, 9}, {1, 70, 9001}, {1, 3, 40'000}, {40, 6, 3000}, {500, 70, 1}, {3, 5, 7}});
    const bool per_channel = draw_bool();
    const bool centered = draw_bool();
    const ScalarType dtype = draw_floating();
    const auto parameter = [&] {
      return drawn(sizes[per_channel ? 1 : 2], is_half(dtype) && draw_bool() ? kFloat : dtype);
    };
    require_like_cpu(format("normalize, per channel {}, centered {}", per_channel, centered),
                     with_gradients([&](TensorList x) {
                       return std::get<0>(_normalize(x[0], x[1], x[2], per_channel, centered, 1e-5));
                     }),
                     {drawn(sizes, dtype).add_(3), parameter(), parameter()});
  });
}

TEST_CASE("indexing gives the CPU's answer where indices repeat", "[gpu]") {
  check_property(60, [] {
    const Sizes sizes{draw_from({5, 300}), draw_from({4, 50}), draw_from({1, 8, 33})};
    const ScalarType dtype = draw_from({kFloat, kDouble, kByte, kShort, kLong});
    const int64_t dim = draw(0, 2);
    Sizes picked = sizes;
    picked[dim] = draw_from({1, 40, 3000});
    if (checked_numel(picked) > 2'000'000) picked[dim] = 100;
    require_like_cpu(format("indexing {}", dim),
                     [&](TensorList x) -> Tensors {
                       const Tensor first = x[2] % sizes[0];
                       return {x[0].index_select(dim, x[2]),
                               x[0].index_add(dim, x[2], x[1]),
                               x[0].index_copy(dim, x[2], x[1]),
                               x[0].index({first - sizes[0], std::nullopt, x[2] % sizes[2]}),
                               x[0].index_put({first, x[2] % sizes[1]}, x[0][0][0], true),
                               x[0].gather(dim, x[3]),
                               x[0].scatter(dim, x[3], x[1]),
                               x[0].clone().scatter_add_(dim, x[3], x[1]),
                               x[0].scatter_reduce(dim, x[3], x[1], "amin")};
                     },
                     {drawn(sizes, dtype), drawn(picked, dtype), randint(sizes[dim], {picked[dim]}),
                      draw_layout(randint(sizes[dim], picked))});
  });
}

TEST_CASE("matrix products take any layout, in cuBLAS and out of it", "[gpu]") {
  check_property(100, [] {
    const auto size = [] { return draw_from({1, 5, 64, 131, 520}); };
    const int64_t rows = size();
    const int64_t columns = size();
    const int64_t depth = draw_from({0, 1, 17, 128, 300, 1100});
    const ScalarType dtype = draw(0, 4) == 0 ? draw_from({kChar, kLong}) : draw_floating();
    require_like_cpu(
        "products",
        [&](TensorList x) -> Tensors {
          return {x[0].bmm(x[1]), x[0].matmul(x[1][0]), x[2][0].addmm(x[0][0], x[1][1]),
                  x[2].baddbmm(x[0], x[1][0].expand_as(x[1]), 2, 3)};
        },
        {drawn({3, rows, depth}, dtype), drawn({3, depth, columns}, dtype), drawn({rows, columns}, dtype)});
  });
}

TEST_CASE("convolutions and pools give the CPU's answer, forward and backward", "[gpu]") {
  check_property(40, [] {
    const int64_t rank = draw(1, 4);
    const int64_t groups = draw(1, 2);
    Sizes input{draw(1, 3), groups * draw_from({1, 8})};
    Sizes weight{groups * draw_from({1, 16}), input[1] / groups};
    Sizes stride;
    Sizes padding;
    Sizes dilation;
    for (int64_t d = 0; d < rank; ++d) {
      input.push_back(draw(5, rank > 2 ? 7 : 30));
      weight.push_back(draw(1, 3));
      stride.push_back(draw(1, 2));
      padding.push_back(draw(0, 2));
      dilation.push_back(draw(1, 2));
    }
    const ScalarType dtype = draw_floating();
    require_like_cpu(
        format("convolving by {}, {} and {}", stride, padding, dilation),
        with_gradients([&](TensorList x) { return _convolve(x[0], x[1], x[2], stride, padding, dilation, groups); }),
        {drawn(input, dtype), drawn(weight, dtype), drawn(weight[0], dtype)});
    require_like_cpu(
        "pooling", with_gradients([](TensorList x) { return avg_pool2d(max_pool2d(x[0], 3, 2, 1, 2, true), 3, 2, 1); }),
        {drawn({2, 5, 41, 60}, dtype)});
  });
}

TEST_CASE("fused attention gives the CPU's answer, forward and backward", "[gpu]") {
  check_property(80, [] {
    const ScalarType dtype = draw_floating();
    const int64_t shared = draw(1, 2);
    const int64_t queries = draw_from({8, 64, 70, 200});
    const int64_t keys = draw_from({1, 20, 128, 270});
    const int64_t depth = draw_from({5, 16, 64, 72, 128, 130});
    const bool causal = draw_bool();
    const Tensor mask =
        causal || draw_bool() ? Tensor() : (rand({queries, keys}) < 0.5).logical_and(rand({queries, 1}) < 0.8);
    require_like_cpu(
        format("attention, causal {}, masked {}", causal, mask.defined()), with_gradients([&](TensorList x) {
          return scaled_dot_product_attention(x[0], x[1], x[2], mask.defined() ? mask.to(x[0].device()) : mask, 0,
                                              causal, std::nullopt, true);
        }),
        {drawn({2, shared * draw(1, 2), queries, depth}, dtype), drawn({2, shared, keys, depth}, dtype),
         drawn({2, shared, keys, draw_bool() ? depth : 24}, dtype)});
  });
}

TEST_CASE("a seed gives the numbers that it gives on the CPU", "[gpu]") {
  check_property(15, [] {
    const int64_t count = draw_from({1, 100, 257, 100'003});
    const ScalarType dtype = draw_floating();
    require_like_cpu(format("drawing {}", count),
                     [&](TensorList x) -> Tensors {
                       manual_seed(count);
                       const TensorOptions whole = x[0].options().dtype(kLong);
                       return {rand({count}, x[0].options()), randn({count}, x[0].options()),
                               randint(-5, 1000, {count}, whole), randperm(count, whole)};
                     },
                     {zeros({1}, dtype)});
  });
}

TEST_CASE("a tensor of more than 2^31 elements is indexed rightly", "[gpu][alone]") {
  constexpr int64_t kRows = (1 << 16) + 1;
  const Tensor large = ones({kRows, 1 << 15}, TensorOptions(kByte).device("cuda"));
  large[kRows - 1][5].fill_(9);
  large.add_(large[0].clone());
  CHECK(large.sum().item<int64_t>() == (2 * large.numel()) + 8);
  CHECK(large.argmax().item<int64_t>() == (int64_t{1} << 31) + 5);
  CHECK(large.index_select(0, tensor({kRows - 1}).to("cuda"))[0][5].item<int>() == 10);
}

}  // namespace shunt
