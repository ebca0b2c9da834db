// The CPU's fused and tiled kernels against simpler ways to the same result, at sizes that cross their tiles.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "property.h"

namespace shunt {
namespace {

using Tensors = std::vector<Tensor>;

Tensor drawn(IntArrayRef sizes, ScalarType dtype = kDouble) { return draw_layout(randn(sizes, dtype)); }

// The result and the gradients, for one cotangent.
Tensors differentiated(const std::function<Tensor(TensorList)>& function, TensorList inputs, Device device = kCPU) {
  Tensors leaves;
  for (const Tensor& input : inputs) leaves.push_back(input.to(device).detach().requires_grad_());
  const Tensor result = function(leaves);
  Tensors all = autograd::grad(result, leaves, arange(result.numel(), result.options()).sin().view(result.sizes()));
  all.push_back(result);
  return all;
}

void require_all_close(const Tensors& found, const Tensors& expected, const std::string& context) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double largest = expected[i].numel() == 0 ? 1 : 1 + expected[i].abs().max().item<double>();
    require_close(found[i] / largest, expected[i] / largest, format("{}, tensor {}", context, i));
  }
}

// Lazy runs an explicit composite, where the CPU has its own kernel.
void require_like_composite(const std::function<Tensor(TensorList)>& function, TensorList inputs) {
  require_all_close(differentiated(function, inputs), differentiated(function, inputs, kLazy),
                    to_string(inputs[0].geometry()));
}

}  // namespace

TEST_CASE("fused attention equals its composite, forward and backward", "[cpu]") {
  check_property(40, [] {
    const ScalarType dtype = draw_from({kFloat, kDouble});
    const int64_t shared = draw(1, 2);
    const int64_t queries = draw_from({8, 31, 33, 70, 150});
    const int64_t keys = draw_from({1, 20, 129, 270});
    const int64_t depth = draw_from({1, 5, 16, 70});
    const bool causal = draw_bool();
    const Tensor mask =
        causal || draw_bool() ? Tensor() : (rand({queries, keys}) < 0.5).logical_and(rand({queries, 1}) < 0.8);
    const auto attend = [&](TensorList x) {
      return scaled_dot_product_attention(x[0], x[1], x[2], mask.defined() ? mask.to(x[0].device()) : mask, 0, causal,
                                          std::nullopt, true);
    };
    require_like_composite(
        attend, {drawn({2, shared * draw(1, 2), queries, depth}, dtype), drawn({2, shared, keys, depth}, dtype),
                 drawn({2, shared, keys, draw(1, 20)}, dtype)});
  });
}

TEST_CASE("fused norms equal their composite, forward and backward", "[cpu]") {
  check_property(60, [] {
    const bool per_channel = draw_bool();
    const bool centered = draw_bool();
    const Sizes sizes{draw_from({1, 3}), draw_from({1, 5, 70, 140}), draw_from({2, 7, 16, 65, 300})};
    const Sizes parameter{sizes[per_channel ? 1 : 2]};
    const auto normalize = [&](TensorList x) {
      return std::get<0>(_normalize(x[0], x[1], x[2], per_channel, centered, 0.01));
    };
    require_like_composite(normalize, {drawn(sizes), drawn(parameter), drawn(parameter)});
  });
}

TEST_CASE("convolution is a sum over windows, forward and backward", "[cpu]") {
  check_property(120, [] {
    const int64_t groups = draw(1, 2);
    const int64_t channels = draw_from({1, 3, 35});
    const int64_t size = draw(1, 3);
    const Sizes stride{draw(1, 2), draw_from({1, 1, 2, 3, 4, 50})};
    const Sizes padding{draw(0, 2), draw(0, 3)};
    const int64_t dilation = draw(1, 2);
    const auto convolve = [&](TensorList x) { return conv2d(x[0], x[1], x[2], stride, padding, dilation, groups); };
    const auto by_windows = [&](TensorList x) {
      Tensor windows = pad(x[0], {padding[1], padding[1], padding[0], padding[0]});
      for (const int64_t d : {0, 1})
        windows = windows.unfold(d + 2, ((size - 1) * dilation) + 1, stride[d]).slice(-1, 0, INT64_MAX, dilation);
      return einsum("ngchwij,gocij->ngohw", {windows.unflatten(1, {groups, -1}), x[1].unflatten(0, {groups, -1})})
                 .flatten(1, 2) +
             x[2].view({-1, 1, 1});
    };
    const int64_t outputs = groups * draw_from({1, 4, 9});
    const Tensors inputs{drawn({draw_from({1, 5}), groups * channels, draw(5, 14), draw_from({5, 18, 40, 75})}),
                         drawn({outputs, channels, size, size}), drawn({outputs})};
    require_all_close(differentiated(convolve, inputs), differentiated(by_windows, inputs),
                      to_string(inputs[0].geometry()));
  });
}

TEST_CASE("3x3 convolutions of many channels are exact for whole numbers, and keep an infinity", "[cpu]") {
  check_property(25, [] {
    const ScalarType dtype = draw_from({kFloat, kDouble});
    const auto whole = [&](IntArrayRef sizes) { return draw_layout(randint(-3, 4, sizes).to(dtype)).detach(); };
    const Sizes padding{draw(0, 2), draw(0, 2)};
    const int64_t channels = draw_from({40, 67});
    const Tensor x = whole({draw(1, 3), channels, draw(17, 30), draw(15, 33)}).requires_grad_();
    const Tensor weight = whole({45, channels, 3, 3});
    const Tensor bias = whole({45});
    // As a volume of one slice, it takes the plain way.
    const auto plainly = [&](const Tensor& pictures) {
      return conv3d(pictures.unsqueeze(2), weight.unsqueeze(2), bias, 1, {0, padding[0], padding[1]}).squeeze(2);
    };
    const Tensor found = conv2d(x, weight, bias, 1, padding);
    const Tensor cotangent = whole(found.sizes());
    require(found.equal(plainly(x)), "the outputs differ");
    require(autograd::grad(found, x, cotangent)[0].equal(autograd::grad(plainly(x), x, cotangent)[0]),
            "the gradients differ");
    x.detach()[0][1][5][5].fill_(INFINITY);
    require_close(conv2d(x.detach(), weight, bias, 1, padding), plainly(x.detach()));
  });
}

TEST_CASE("pools are reductions over windows, forward and backward", "[cpu]") {
  check_property(60, [] {
    const int64_t size = draw(1, 4);
    const int64_t stride = draw(1, 3);
    const int64_t padding = draw(0, size / 2);
    const bool greatest = draw_bool();
    const auto pool = [&](TensorList x) {
      return greatest ? max_pool2d(x[0], size, stride, padding) : avg_pool2d(x[0], size, stride, padding);
    };
    const auto by_windows = [&](TensorList x) {
      const Tensor windows =
          constant_pad_nd(x[0], Sizes(4, padding), greatest ? -100 : 0).unfold(1, size, stride).unfold(2, size, stride);
      return greatest ? windows.amax({3, 4}) : windows.mean({3, 4});
    };
    const Tensor input = drawn({3, draw(4, 20), draw(4, 40)}, draw_from({kFloat, kDouble}));
    require_all_close(differentiated(pool, input), differentiated(by_windows, input), to_string(input.geometry()));
  });
}

TEST_CASE("topk is the start of a stable sort, and cumsum a running sum", "[cpu]") {
  check_property(200, [] {
    const int64_t length = draw_from({1, 7, 17, 33, 64, 128, 200, 1500, 2500});
    const int64_t k = draw_from({int64_t{1}, std::min(length, draw(2, 40)), length});
    const bool largest = draw_bool();
    const int64_t spread = draw_from({2, 100});
    const Tensor row = draw_layout(randint(-spread, spread, {length}, draw_from({kFloat, kDouble, kChar, kLong})));
    const Numbers elements = elements_of(row);
    Numbers order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(
        order, {}, [&](double i) { return std::pair(elements[static_cast<std::size_t>(i)] * (largest ? -1 : 1), i); });
    order.resize(k);
    const auto [values, indices] = row.topk(k, 0, largest);
    require(elements_of(indices) == order && values.equal(row.index({indices})), "topk is wrong");
    Numbers sums(length);
    std::partial_sum(elements.begin(), elements.end(), sums.begin());
    require(elements_of(row.cumsum(0)) == sums, "cumsum is wrong");
  });
}

TEST_CASE("sort tells apart neighbours in a row that spans every magnitude", "[cpu]") {
  check_property(60, [] {
    const int64_t length = draw_from({5, 300, 3000});
    const Tensor clusters = tensor({-1e18, -1.0, 1.0, 1e9, 1e18}).to(kDouble).index({randint(0, 5, {length})});
    const ScalarType dtype = draw_from({kFloat, kDouble, kLong});
    const Tensor nudges = randint(0, 50, {length}, kDouble) * draw_from({1e-15, 1e-7, 1e-3});
    const Tensor row = (clusters * (1 + nudges)).to(dtype);
    const Tensor order = row.argsort();
    const Tensor sorted = row.index({order});
    const Tensor rises = sorted.slice(0, 1) > sorted.slice(0, 0, -1);
    require(rises.logical_or((diff(sorted) == 0).logical_and(diff(order) > 0)).all().item<bool>(),
            "it is out of order");
    require(std::get<1>(row.topk(4, 0, false)).equal(order.slice(0, 0, 4)), "topk differs");
  });
}

TEST_CASE("NaN sorts last, and both zeros are equal", "[cpu]") {
  const double nan = std::nan("");
  CHECK(elements_of(tensor({-nan, 0.0, 1.0 / 0.0, -0.0, -1.0}).argsort()) == Numbers{4, 1, 3, 2, 0});
  CHECK(std::isnan(cat({tensor({nan}), ones({100})}).amax().item<double>()));
  CHECK(std::abs((full({1 << 24}, 0.1).cumsum(0)[-1].item<double>() / (0.1 * (1 << 24))) - 1) < 1e-6);
}

TEST_CASE("remainders are exact, and quotients agree with them", "[cpu]") {
  check_property(200, [] {
    const Tensor a = randn({50}) * std::pow(10.0, draw(-3, 9));
    const Tensor b = draw_bool() ? randn({50}) : a / randint(1, 9, {50});
    const Numbers x = elements_of(a);
    const Numbers y = elements_of(b);
    const Numbers found = elements_of(a.fmod(b));
    for (std::size_t i = 0; i < x.size(); ++i)
      require(found[i] == std::fmod(x[i], y[i]), format("fmod({}, {}) is {}", x[i], y[i], found[i]));
    const Tensor m = randint(-100, 100, {50});
    const Tensor n = randint(1, 9, {50}) * draw_from({1, -1});
    require((m.floor_divide(n) * n + (m % n)).equal(m) && ((m % n) * n >= 0).all().item<bool>(),
            "integer division is wrong");
  });
}

TEST_CASE("integer division by zero is an error that changes nothing", "[cpu]") {
  const Tensor x = arange(100);
  CHECK_REFUSED(x.floor_divide_(99 - arange(100)), "integer division by zero");
  CHECK_REFUSED(x % 0, "integer division by zero");
  CHECK(x.equal(arange(100)));
  CHECK(tensor({INT64_MIN}).floor_divide(-1).item<int64_t>() == INT64_MIN);
}

}  // namespace shunt
