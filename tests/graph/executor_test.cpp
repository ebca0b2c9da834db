// Graphs: what the passes make of them, how they are scheduled and fused, and how they print.
#include <cmath>

#include <shunt/graph/interpreter.h>
#include <shunt/graph/schedule.h>

#include "property.h"

namespace shunt {
namespace {

using Tensors = std::vector<Tensor>;

// Three registers of one size, written in any order, through views too.
std::function<Tensors(Tensors)> draw_chain(const Sizes& sizes) {
  std::vector<std::array<int64_t, 4>> program(draw(1, 14));
  for (auto& step : program) step = {draw(0, 14), draw(0, 2), draw(0, 2), draw(0, 2)};
  const int64_t kept = draw(1, 7);
  const Sizes last(1, -1);
  return [=](Tensors x) {
    Tensors results;
    for (const auto [kind, to, a, b] : program) {
      const int64_t half = sizes.back() / 2;
      switch (kind) {
        case 0: x[to] = x[a] * x[b]; break;
        case 1: x[to] = (x[a] + 1).tanh(); break;
        case 2: x[to].add_(x[a], 0.5); break;
        case 3: x[to] = x[a] - x[b][0]; break;
        case 4: x[to] = x[a].sin() * x[b].amax(last, true); break;
        case 5: x[to].slice(-1, 0, half).copy_(x[a].slice(-1, half, 2 * half) * 2); break;
        case 6: x[to] = where(x[a] > 0, x[a], x[b].to(kHalf).to(kDouble).cos().to(x[a].dtype())); break;
        case 7: x[to] = x[a].clone().clamp_min_(x[b].sum() * 0); break;
        case 8: x[to][0].mul_(x[a][-1].sigmoid()); break;
        case 9: results.push_back((x[a] * x[b]).mean(last)); break;
        case 10: results.push_back(x[a].abs().amin(Sizes{-2, -1})); break;
        case 11: results.push_back(x[a].sigmoid().mean()); break;
        case 12: x[to] = lerp(x[a], x[b], 0.25).flip(0); break;
        case 13: x[to] = x[a].exp().fill_(2) * x[b]; break;
        default: x[to] = x[a] * x[b] + ones_like(x[a]);
      }
    }
    for (std::size_t i = 0; i < 3; ++i) {
      if ((kept >> i & 1) != 0) results.push_back(x[i]);
    }
    return results;
  };
}

}  // namespace

TEST_CASE("fused chains give what their operators give one by one", "[compile]") {
  check_property(400, [] {
    const Sizes sizes =
        draw_from<Sizes>({{3, 4}, {2, 1}, {40, 5}, {9, 30}, {3, 2, 700}, {2, 2500}, {70, 33}, {150, 450}});
    const auto plain = draw_chain(sizes);
    const auto compiled = compile(plain);
    const ScalarType dtype = draw_from({kFloat, kDouble});
    for (int call = 0; call < 2; ++call) {
      Tensors ours;
      Tensors theirs;
      for (int i = 0; i < 3; ++i) {
        const Tensor& x = ours.emplace_back(draw_bool() ? rand(sizes, dtype) : draw_layout(rand(sizes, dtype)));
        theirs.push_back(empty_strided(x.sizes(), x.strides(), dtype).copy_(x));
      }
      for (const Tensor& result : plain(theirs)) theirs.push_back(result);
      for (const Tensor& result : compiled(ours)) ours.push_back(result);
      for (std::size_t i = 0; i < ours.size(); ++i) {
        require_close(ours[i], theirs[i], format("tensor {}", i));
        require(ours[i].strides() == theirs[i].strides(), format("tensor {} has other strides", i));
      }
    }
  });
}

TEST_CASE("dead calls go, equal ones merge, and constants fold, but results stay apart", "[compile]") {
  const auto f = compile([](const Tensor& x) {
    x.exp();
    return Tensors{x.sin() * x.sin() + arange(2, kFloat).cos(), x.neg(), x.neg(), zeros({2})};
  });
  CHECK(to_string(f.capture(ones({2})).forward) ==
        "%0: f32[2] = input\n"
        "%1: f32[2] = constant\n"
        "%2: f32[2] = sin(%0)\n"
        "%3: f32[2] = mul.Tensor(%2, %2)\n"
        "%4: f32[2] = add.Tensor(%3, %1, 1)\n"
        "%5: f32[2] = neg(%0)\n"
        "%6: f32[2] = neg(%0)\n"
        "%7: f32[2] = full([2], 0, None, None, None, None)\n"
        "return %4, %5, %6, %7\n");
  const Tensors results = f(ones({2}));
  CHECK_FALSE(results[1].is_alias_of(results[2]));
  results[3].add_(1);
  CHECK(f(ones({2}))[3].sum().item<int>() == 0);
}

TEST_CASE("a schedule skips the copies that strides allow, and writes in place", "[compile]") {
  const Graph reshapes =
      compile([](const Tensor& x) { return x.reshape(-1).sin().cos(); }).capture(ones({2, 3})).forward;
  CHECK(Schedule(reshapes, ones({2, 3})).steps.size() == 2);
  const Schedule copying(reshapes, ones({3, 2}).t());
  CHECK((copying.steps.size() == 3 && copying.buffers.size() == 2));

  const Tensors cache{zeros({1000, 8}), ones({8})};
  const auto appends = compile([](const Tensor& all, const Tensor& row) { all[7].copy_(row); });
  for (const Schedule::Buffer& buffer : Schedule(appends.capture(cache[0], cache[1]).forward, cache).buffers)
    CHECK((buffer.from == Schedule::Buffer::From::Input || buffer.bytes <= 32));
}

TEST_CASE("a graph saves as a program that gives its outputs", "[compile]") {
  const Tensors statistics{zeros({3}), ones({3})};
  const auto f = compile([&](const Tensor& x, const Tensor& index) {
    const Tensor y = batch_norm(x.index({index}).to(kDouble).to(kFloat), {}, {}, statistics[0], statistics[1], true,
                                0.1, 1e-5, false);
    y[0].clamp_max_(INFINITY);
    return gelu(cat({y, y.t().reshape({2, 3})}), "tanh").masked_fill(y[0] > 0, true);
  });
  const Tensor x = randn({4, 3});
  const Capture capture = f.capture(x, tensor({3, 1}));
  const std::string text = to_program(capture.forward, capture.inputs);
  std::string name;
  const ProgramResults results = run_program(parse_program(text, name), {});
  CHECK_CLOSE(results.outputs.at("out0").to<Tensor>(), f(x, tensor({3, 1})));
  CHECK_CONTAINS(text, R"("version":1)");
  CHECK_REFUSED(parse_program(R"({"version": 2, "novel": 1})", name), "programs of version 1, and not 2");
}

TEST_CASE("text in a drawing stays text", "[compile]") {
  const Capture capture = compile([](const Tensor& x) { return gelu(x, "tanh"); }).capture(ones({2}).requires_grad_());
  const std::string drawing = to_dot(capture.forward, R"(a "b" \N &lt;)");
  CHECK_CONTAINS(drawing, R"(label="a \"b\" \\N &amp;lt;")");
  CHECK_CONTAINS(drawing, "n0 -> n1;");
  CHECK(capture.backward.has_value());
}

}  // namespace shunt
