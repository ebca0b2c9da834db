// The CPU's loops against plain arithmetic, at sizes that cross every tile and vector boundary.
#include <cmath>
#include <limits>
#include <numbers>

#include <sys/mman.h>
#include <unistd.h>

#include <shunt/ops/check/samples.h>
#include <shunt/ops/core/philox.h>

#include "property.h"

namespace shunt {
namespace {

ScalarType draw_dtype() { return static_cast<ScalarType>(draw(0, kScalarTypes - 1)); }

// A few dimensions, of which one or two may be long.
Sizes draw_long_sizes() {
  Sizes sizes = draw_sizes(4, 4);
  for (int i = 0; i < 2 && !sizes.empty(); ++i)
    sizes[draw(0, std::ssize(sizes) - 1)] = draw_from({1, 3, 17, 33, 70, 130});
  return sizes;
}

// Small whole numbers, which every dtype holds and adds exactly.
Tensor whole_numbers(IntArrayRef sizes, ScalarType dtype) { return (rand(sizes) * 3).to(kLong).to(dtype); }

// Reads the memory itself.
double element(const Tensor& tensor, int64_t index, IntArrayRef sizes) {
  int64_t place = 0;
  for (int64_t d = tensor.dim() - 1, outer = std::ssize(sizes) - 1; d >= 0; --d, index /= sizes[outer--]) {
    place += index % sizes[outer] % tensor.size(d) * tensor.stride(d);
  }
  return Scalar::load(tensor.raw_data() + (place * tensor.element_size()), tensor.dtype()).to<double>();
}
double element(const Tensor& tensor, int64_t index) { return element(tensor, index, tensor.sizes()); }

template <class T>
void check_accuracy(const char* name, const std::function<Tensor(const Tensor&)>& function,
                    long double (*exact)(long double), bool absolute = false) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> inputs{0,
                        Limits::infinity(),
                        Limits::quiet_NaN(),
                        Limits::max(),
                        Limits::min(),
                        Limits::denorm_min(),
                        88.7,
                        88.8,
                        103,
                        709.7,
                        709.9,
                        745};
  for (int i = -2000; i < 3000; ++i) inputs.push_back(static_cast<T>(std::pow(1.01, i)));
  for (std::size_t i = inputs.size(); i-- > 0;) inputs.push_back(-inputs[i]);
  const Numbers found = elements_of(function(tensor(inputs)));
  std::string wrong;
  for (std::size_t i = 0; i < inputs.size() && wrong.empty(); ++i) {
    const double expected = static_cast<T>(exact(inputs[i]));
    const double allowed = (4 * Limits::epsilon() * (absolute ? 1 : std::abs(expected))) + Limits::min();
    const bool right = std::isfinite(expected) ? std::abs(found[i] - expected) <= allowed
                                               : found[i] == expected || (std::isnan(expected) && std::isnan(found[i]));
    if (!right) wrong = format("{}({}) is {}, and not {}", name, static_cast<double>(inputs[i]), found[i], expected);
  }
  CHECK(wrong == "");
}

template <class T>
void check_math() {
  check_accuracy<T>("exp", &Tensor::exp, expl);
  check_accuracy<T>("log", &Tensor::log, logl);
  check_accuracy<T>("tanh", &Tensor::tanh, tanhl);
  check_accuracy<T>("sqrt", &Tensor::sqrt, sqrtl);
  check_accuracy<T>("erf", &Tensor::erf, erfl);
  check_accuracy<T>("expm1", &Tensor::expm1, expm1l);
  check_accuracy<T>("log1p", &Tensor::log1p, log1pl);
  check_accuracy<T>("tan", &Tensor::tan, tanl);
  check_accuracy<T>("asinh", &Tensor::asinh, asinhl);
  check_accuracy<T>("cosh", &Tensor::cosh, coshl);
  check_accuracy<T>("floor", &Tensor::floor, floorl);
  check_accuracy<T>("sigmoid", &Tensor::sigmoid, [](long double x) { return 1 / (1 + expl(-x)); });
  check_accuracy<T>(
      "gelu", [](const Tensor& x) { return gelu(x) / x.abs().clamp_min(1); },
      [](long double x) { return x * erfcl(-x / sqrtl(2)) / 2 / std::max(fabsl(x), 1.0L); }, true);
  check_accuracy<T>("sin", &Tensor::sin, sinl, true);
  check_accuracy<T>("cos", &Tensor::cos, cosl, true);
}

}  // namespace

TEST_CASE("pointwise loops are right for any dtypes, layouts and broadcasts", "[cpu]") {
  check_property(300, [] {
    const Sizes sizes = draw_long_sizes();
    Sizes smaller(sizes.begin() + draw(0, std::ssize(sizes)), sizes.end());
    for (int64_t& size : smaller) size = draw_from({size, size, int64_t{1}});
    const Tensor a = draw_layout(whole_numbers(sizes, draw_dtype()));
    const Tensor b = draw_layout(whole_numbers(smaller, draw_bool() ? a.dtype() : draw_dtype()));
    const Tensor product = a * b;
    const Tensor less = b < a;
    Tensor out = draw_layout(zeros(sizes, kDouble));
    mul_out(out, b, a);
    for (int64_t i = 0; i < a.numel(); ++i) {
      const double expected = element(a, i) * element(b, i, sizes);
      require(element(product, i) == expected && element(out, i) == expected, "a product is wrong");
      require((element(less, i) == 1) == (element(b, i, sizes) < element(a, i)), "a comparison is wrong");
    }
  });
}

TEST_CASE("a loop in place changes each element once, at any length and alignment", "[cpu]") {
  check_property(300, [] {
    const Tensor all = zeros({600}, draw_from({kByte, kHalf, kBFloat16, kFloat, kLong}));
    const int64_t first = draw(0, 70);
    const int64_t end = first + draw(0, draw_from({20, 520}));
    all.slice(0, first, end).add_(1);
    const Tensor places = arange(600);
    require(all.equal((places >= first).logical_and(places < end)), "an element is wrong");
  });
}

TEST_CASE("halves are computed in float, and rounded once", "[cpu]") {
  for (const ScalarType dtype : {kHalf, kBFloat16}) {
    const Tensor every = arange(1 << 16).to(kShort).view(dtype).view({256, 256}).slice(1, 0, 251);
    const Tensor column = randn({256, 1}).to(dtype);
    const auto bits = [](const Tensor& x) { return x.masked_fill(x.isnan(), 0.5).view(kShort); };
    CHECK(bits(every * 1.0003).equal(bits((every.to(kFloat) * 1.0003).to(dtype))));
    CHECK(bits(every / column).equal(bits((every.to(kFloat) / column).to(dtype))));
  }
}

TEST_CASE("loops over many small planes reach every element", "[cpu]") {
  check_property(100, [] {
    Sizes sizes = draw_sizes(4, 3);
    sizes.insert(sizes.begin() + draw(0, std::ssize(sizes)), draw(250, 600));
    const Tensor a = draw_layout(whole_numbers(sizes, kFloat));
    const Tensor b = draw_layout(whole_numbers(sizes, kLong));
    const Tensor sum = a + b;
    for (int64_t i = 0; i < a.numel(); ++i) require(element(sum, i) == element(a, i) + element(b, i), "a sum is wrong");
    const Tensor twin = draw_layout(a.clone());
    require(a.equal(twin), "a copy differs");
    *(twin.data_ptr<float>() + (draw_bool() ? 0 : twin.geometry().extent() - twin.storage_offset() - 1)) += 1;
    require(!a.equal(twin) && !twin.equal(a), "a change went unseen");
  });
  CHECK_FALSE(ones({1}).expand({3}).equal(tensor({1, 1, 2})));
}

TEST_CASE("copies are right between any dtypes and layouts", "[cpu]") {
  check_property(300, [] {
    const Tensor source = whole_numbers(draw_long_sizes(), draw_dtype());
    const Tensor target =
        draw_layout(empty(source.sizes(), draw_bool() ? source.dtype() : draw_dtype())).copy_(draw_layout(source));
    for (int64_t i = 0; i < source.numel(); ++i) {
      require(element(target, i) == (target.dtype() == kBool ? std::min(element(source, i), 1.0) : element(source, i)),
              "an element is wrong");
    }
  });
}

TEST_CASE("sums are right over any dimensions of any layout", "[cpu]") {
  check_property(300, [] {
    const Tensor x = draw_layout(whole_numbers(draw_long_sizes(), draw_from({kFloat, kDouble, kLong, kByte})));
    Sizes dims;
    for (int64_t d = 0; d < x.dim(); ++d) {
      if (draw_bool()) dims.push_back(d);
    }
    const Tensor sums = x.sum(dims, true);
    const Tensor slots = counting(sums.sizes(), kLong);
    Numbers expected(sums.numel());
    for (int64_t i = 0; i < x.numel(); ++i)
      expected[static_cast<std::size_t>(element(slots, i, x.sizes()))] += element(x, i);
    require(elements_of(sums) == expected, format("{} over {}", x.geometry(), IntArrayRef(dims)));
  });
}

TEST_CASE("long sums stay accurate", "[cpu]") {
  const Tensor tenths = full({1 << 22, 2}, 0.1);
  CHECK(std::abs((tenths.sum().item<double>() / (0.1 * (1 << 23))) - 1) < 1e-6);
  CHECK(std::abs((tenths.sum({0})[1].item<double>() / (0.1 * (1 << 22))) - 1) < 1e-6);
  CHECK(ones({5000}, kHalf).sum().item<double>() == 5000);
  CHECK(full({100000}, 100, kHalf).mean().item<double>() == 100);
}

TEST_CASE("matrix products are right for any sizes and strides", "[cpu]") {
  check_property(150, [] {
    const auto size = [] { return draw_from({1, 2, 5, 16, 31, 65, 130, 400}); };
    const int64_t rows = size();
    const int64_t depth = draw(0, 9) == 0 ? 1100 : size();
    const int64_t columns = size();
    const ScalarType dtype = draw_from({kFloat, kFloat, kDouble, kInt});
    const Tensor a = draw(0, 9) == 0 ? whole_numbers({depth}, dtype).expand({rows, depth})
                                     : draw_layout(whole_numbers({rows, depth}, dtype));
    const Tensor b = draw_layout(whole_numbers({depth, columns}, dtype));
    const Tensor bias = whole_numbers({columns}, dtype);
    const bool biased = draw_bool();
    const Tensor product = biased ? addmm(bias, a, b) : a.mm(b);
    for (int64_t row = 0; row < rows; ++row) {
      require_close(product[row], (a[row].unsqueeze(1) * b).sum({0}, false, dtype) + (bias * (biased ? 1 : 0)),
                    format("{} by {}", a.geometry(), b.geometry()));
    }
  });
}

TEST_CASE("softmax and argmax are right along any dimension", "[cpu]") {
  check_property(200, [] {
    const Tensor x = draw_layout(randn(draw_long_sizes(), draw_from({kFloat, kDouble})));
    if (x.dim() == 0) return;
    const int64_t dim = draw(0, x.dim() - 1);
    const Tensor expected = x.exp() / x.exp().sum(dim, true);
    require_close((x + 1000).to(kDouble).softmax(dim), ((x + 1000).to(kDouble) - 1000).softmax(dim));
    require_close(x.softmax(dim), expected);
    require_close(x.log_softmax(dim), expected.log());
    Sizes along(x.dim(), 1);
    along[dim] = x.size(dim);
    const Tensor greatest = where(counting(along, kLong) == x.argmax(dim, true), x, 0).sum(dim, true);
    require((x > greatest).sum().item<int64_t>() == 0, "argmax missed a greater element");
  });
}

TEST_CASE("a triangle has the elements on its side of any diagonal", "[cpu]") {
  check_property(100, [] {
    const Tensor x = draw_layout(whole_numbers({draw(0, 2), draw(0, 9), draw(0, 70)}, draw_dtype()));
    const int64_t diagonal = draw_from({draw(-11, 72), INT64_MIN, INT64_MAX});
    const Tensor distance = arange(x.size(2)) - arange(x.size(1)).unsqueeze(1);
    require_close(x.tril(diagonal), x * (distance <= diagonal));
    require_close(x.triu(diagonal), x * (distance >= diagonal));
  });
}

TEST_CASE("adaptive pools reduce each window, however many and long the rows are", "[cpu]") {
  check_property(100, [] {
    const Tensor x = draw_layout(randn({draw_from({1, 31, 32, 70}), 1, draw_from({6, 17, 60, 700})}));
    const int64_t count = draw(1, 9);
    const Tensor means = adaptive_avg_pool1d(x, count);
    const auto [greatest, places] = adaptive_max_pool2d(x, {1, count});
    require_close(x.gather(2, places), greatest);
    for (int64_t i = 0; i < count; ++i) {
      const Tensor window = x.slice(2, i * x.size(2) / count, (((i + 1) * x.size(2)) + count - 1) / count);
      require_close(means.select(2, i), window.mean(2));
      require_close(greatest.select(2, i), window.amax(2));
    }
  });
}

TEST_CASE("NaN is the greatest, the first wins, and neither is lost", "[cpu]") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK(tensor({1.0, 5.0, 5.0}).argmax().item<int64_t>() == 1);
  CHECK(cat({zeros({40}), tensor({9.0, nan, nan})}).argmax().item<int64_t>() == 41);
  CHECK(std::isnan(tensor({nan}).relu().item<double>()));
  CHECK(std::isnan(tensor({0.0, nan}).softmax(0)[0].item<double>()));
  CHECK((tensor({nan}) != nan).item<bool>());
  CHECK(addmm(tensor({nan}), ones({1, 1}), ones({1, 1}), 0).item<double>() == 1);
}

TEST_CASE("math is accurate for every magnitude, infinity and NaN", "[cpu]") {
  check_math<float>();
  check_math<double>();
}

TEST_CASE("random numbers follow their seed and their distribution", "[cpu]") {
  manual_seed(7);
  const Tensor normal = randn({200000});
  const Tensor uniform = rand({200000}, kBFloat16);
  CHECK(std::abs(normal.mean().item<double>()) < 0.01);
  CHECK(std::abs((normal * normal).mean().item<double>() - 1) < 0.01);
  CHECK(std::abs((normal > 2).mean(kDouble).item<double>() - 0.02275) < 0.001);
  CHECK(std::abs(uniform.mean(kDouble).item<double>() - 0.5) < 0.005);
  CHECK((uniform >= 1).sum().item<int64_t>() == 0);
  CHECK_CLOSE(zeros({1000}, kLong).index_put_({randperm(1000)}, ones({}, kLong), true), ones({1000}, kLong));
  manual_seed(7);
  CHECK(elements_of(randn({10})) == elements_of(normal.slice(0, 0, 10)));
  CHECK(elements_of(randn({10})) != elements_of(normal.slice(0, 0, 10)));
}

TEST_CASE("the random stream is Philox4x32-10", "[cpu]") {
  // The published answer for a counter and key of zeros begins with this word.
  CHECK(_draw_uniform({1}, 0, 0, kFloat, kCPU).item<double>() == (0x6627E8D5 >> 8) * 0x1p-24);
  constexpr int64_t kSeed = 0x123456789ABCDEF;
  constexpr int64_t kDraw = 0xFEDCBA987654321;
  const Tensor uniform = _draw_uniform({40, 4, philox::kCounters}, kSeed, kDraw, kFloat, kCPU);
  Numbers expected;
  for (int64_t i = 0; i < uniform.numel(); ++i) {
    const auto words = philox::words(kSeed, kDraw, i / philox::kCounters / 4, i % philox::kCounters);
    expected.push_back(philox::uniform<float>(words[i / philox::kCounters % 4], 24));
  }
  CHECK((elements_of(uniform) == expected));
  const std::vector<Tensor> halves = uniform.to(kDouble).chunk(2, 1);
  const Tensor angle = halves[1] * (2 * std::numbers::pi);
  const Tensor normal = cat({angle.cos(), angle.sin()}, 1) * (-2 * (1 - halves[0]).log()).sqrt().repeat({1, 2, 1});
  CHECK(_draw_normal(uniform.sizes(), kSeed, kDraw, kFloat, kCPU).to(kDouble).allclose(normal, 1e-6, 1e-12));
}

TEST_CASE("results do not depend on the number of threads", "[cpu][threads]") {
  const int usual = get_num_threads();
  const auto compute = [](int threads) {
    set_num_threads(threads);
    manual_seed(3);
    const Tensor x = randn({777, 555});
    const Tensor image = randn({6, 8, 30, 30}, requires_grad());
    const Tensor weight = randn({8, 8, 3, 3}, requires_grad());
    const Tensor features = layer_norm(conv2d(image, weight), {28}, weight.flatten().slice(0, 0, 28));
    scaled_dot_product_attention(features, features, features).sin().sum().backward();
    return elements_of(cat({image.grad().flatten(), weight.grad().flatten(), x.sum().view({1}), x.sum({0}), x.sum({1}),
                            x.scatter_add(1, randint(9, x.sizes()), x).flatten(), x.t().mm(x).flatten(), x.matmul(x[0]),
                            x.softmax(0).t().tanh().flatten()}));
  };
  CHECK((compute(1) == compute(2)));
  CHECK((compute(1) == compute(5)));
  set_num_threads(usual);
  CHECK_REFUSED(set_num_threads(0), "expected 1 or more");
}

TEST_CASE("no kernel touches the page after a tensor", "[cpu]") {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto at_end_of_page = [&](const Tensor& tensor) {
    const std::size_t length = ((tensor.nbytes() / page) + 2) * page;
    auto* first =
        static_cast<std::byte*>(mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(mprotect(first + length - page, page, PROT_NONE) == 0);
    const Deleter unmap = [=](void* /*data*/) { munmap(first, length); };
    return Tensor(
        from_blob(first + length - page - tensor.nbytes(), tensor.sizes(), unmap, tensor.dtype()).copy_(tensor));
  };
  for (const Operator* op : Operator::all()) {
    for (const std::string& sample : op->traits().samples) {
      for (const auto& arguments :
           {std::optional(sample_arguments(*op, sample)), enlarged_arguments(*op, sample, 700)}) {
        INFO(op->name());
        if (!arguments) continue;
        const Values found = outcome(*op, changed(*arguments, at_end_of_page));
        CHECK(difference(found, outcome(*op, *arguments)).value_or("") == "");
      }
    }
  }
}

}  // namespace shunt
