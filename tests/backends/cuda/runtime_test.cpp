// Errors, transfers, streams and graphs on a GPU.
#include <thread>

#include <shunt/backends/cuda/cuda.h>

#include "property.h"

namespace shunt::cuda {
namespace {

Device gpu() { return "cuda"; }

// Keeps the current stream busy for some milliseconds.
void keep_busy() {
  const Tensor large = ones({1 << 26}, gpu());
  for (int i = 0; i < 40; ++i) large.add_(1);
}

}  // namespace

TEST_CASE("an index out of range is an error at the next wait, writes nothing, and leaves the device usable", "[gpu]") {
  const Tensor x = counting({4}).to(gpu());
  const Tensor index = tensor({1, 7}).to(gpu());
  const Tensor values = ones({2}, gpu());
  CHECK_REFUSED(x.index({index}).cpu(), "index 7 is out of range for dimension 0, of size 4");
  CHECK_REFUSED(x.index_put_({index}, values).cpu(), "index 7");
  CHECK_REFUSED(x.scatter_add_(0, index, values).cpu(), "index 7");
  CHECK_REFUSED(cross_entropy_loss(x.view({2, 2}), index).item(), "target 1 is 7, but there are 2 classes");
  CHECK_REFUSED(index.remainder_(index - 1), "divided by zero");
  CHECK(elements_of(x) == Numbers{0, 1, 2, 3});
  CHECK(elements_of(index) == Numbers{1, 7});
}

TEST_CASE("a fault reaches the thread that caused it, even if another waits first", "[gpu]") {
  const Tensor wrong = counting({4}).to(gpu()).index({tensor({9})});
  std::string other;
  std::thread([&] { other = error_of([&] { wrong.cpu(); }); }).join();
  CHECK_CONTAINS(other, "index 9");
  CHECK_REFUSED(wrong.cpu(), "index 9");
  CHECK(error_of([] { synchronize(gpu()); }) == "no error");
}

TEST_CASE("running out of memory is an error, after which memory can be had again", "[gpu][alone]") {
  CHECK_REFUSED(empty({int64_t{1} << 45}, gpu()), "cuda is out of memory");
  const std::size_t before = memory_use(gpu()).in_tensors;
  {
    std::vector<Tensor> held;
    CHECK_CONTAINS(error_of([&] {
                     while (true) held.push_back(empty({int64_t{1} << 30}, gpu()));
                   }),
                   "cuda is out of memory");
  }
  CHECK(memory_use(gpu()).in_tensors == before);
  CHECK(ones({1 << 28}, gpu()).amax().item<int>() == 1);
  empty_cache(gpu());
  CHECK(memory_use(gpu()).reserved < std::size_t{1} << 30);
}

TEST_CASE("tensors on two devices are refused, but for numbers and indices on the CPU", "[gpu]") {
  const Tensor x = counting({4}).to(gpu());
  CHECK_REFUSED(x + ones({4}), "expected tensors on one device");
  CHECK_REFUSED(ones({}).add_(x[0]), "expected tensors on one device");
  CHECK_REFUSED(ones({4}).index({tensor({1}).to(gpu())}), "expected tensors on one device");
  CHECK(elements_of(x * full({}, 2.0)) == Numbers{0, 2, 4, 6});
  CHECK(elements_of(x.index({tensor({3, 1})})) == Numbers{3, 1});
  const Tensor leaf = ones({4}).requires_grad_();
  (leaf.to(gpu()) * x).sum().backward();
  CHECK(leaf.grad().is_cpu());
  CHECK_CLOSE(leaf.grad(), x);
}

TEST_CASE("copies cross the bus between any layouts and dtypes", "[gpu]") {
  check_property(60, [] {
    const Sizes sizes = draw_sizes(3, 4);
    const Tensor source = draw_layout(counting(sizes, draw_from({kFloat, kLong})));
    const Tensor there = draw_layout(zeros(sizes, TensorOptions(draw_from({kFloat, kShort})).device(gpu())));
    there.copy_(draw_bool() ? source : pinned(source));
    require_close(draw_layout(zeros(sizes, source.dtype())).copy_(there), source);
  });
}

TEST_CASE("a copy has read its source when it returns, unless that is pinned and it need not block", "[gpu][busy]") {
  for (const bool is_locked : {false, true}) {
    const Tensor host = is_locked ? pinned(ones({1 << 20})) : ones({1 << 20});
    CHECK(is_pinned(host) == is_locked);
    keep_busy();
    const Tensor there = host.to(gpu(), !is_locked);
    host.zero_();
    CHECK(there.sum().item<int>() == 1 << 20);
  }
  const Tensor host = pinned(zeros({1 << 20}));
  keep_busy();
  host.copy_(ones({1 << 20}, gpu()), true);
  const Event copied(Stream::current(gpu()));
  copied.synchronize();
  CHECK(copied.has_happened());
  CHECK(host.sum().item<int>() == 1 << 20);
}

TEST_CASE("memory that another stream still reads is not reused", "[gpu][busy]") {
  const Stream side(gpu());
  Tensor x = ones({1 << 20}, gpu());
  const Event start(Stream::current(gpu()));
  side.wait(start);
  Tensor sum;
  {
    const StreamGuard guard(side);
    CHECK(Stream::current(gpu()).handle() == side.handle());
    keep_busy();
    sum = x.sum();
  }
  x = {};
  const Tensor successor = full({1 << 20}, 2.0, gpu());
  CHECK(Event(side).seconds_since(start) > 0);
  CHECK(sum.item<int>() == 1 << 20);
}

TEST_CASE("threads train at once, each on its stream", "[gpu][busy]") {
  const Tensor input = randn({200, 300});
  const auto gradient = [&](Device device) {
    const Tensor weight = full({300, 400}, 0.01, device).requires_grad_();
    for (int i = 0; i < 50; ++i) input.to(device).mm(weight).tanh().mean().backward();
    return weight.grad().cpu();
  };
  std::vector<Tensor> found(4);
  {
    std::vector<std::jthread> threads;
    for (Tensor& own : found) {
      threads.emplace_back([&] {
        const StreamGuard guard{Stream(gpu())};
        own = gradient(gpu());
      });
    }
  }
  for (const Tensor& own : found) CHECK_CLOSE(own, gradient(kCPU));
}

TEST_CASE("TF32 is used only when it is asked for", "[gpu]") {
  const Tensor x = full({512, 512}, 1 + 0x1p-12, gpu());
  const Tensor identity = eye(512, gpu());
  CHECK(x.mm(identity).equal(x));
  const Tensor image = x.view({4, 64, 32, 32});
  CHECK_CLOSE(conv2d(image, eye(64, gpu()).view({64, 64, 1, 1})), image);
  allow_tf32(true);
  const Tensor rounded = x.mm(identity);
  allow_tf32(false);
  CHECK(rounded.equal(ones_like(x)));
}

TEST_CASE("a graph replays a training step as eager calls would run it, with fresh random numbers", "[gpu]") {
  const Tensor images = randn({16, 3, 12, 12}, gpu());
  const Tensor labels = randint(10, {16}, TensorOptions(kLong).device(gpu()));
  const std::vector<Tensor> start{randn({8, 3, 3, 3}, gpu()) / 5, randn({1500, 200}, gpu()) / 14,
                                  randn({10, 1500}, gpu()) / 40};
  const auto trained = [&](bool recorded) {
    std::vector<Tensor> weights;
    for (const Tensor& weight : start) weights.push_back(weight.clone().requires_grad_());
    Tensor loss;
    const auto step = [&] {
      const Tensor features = avg_pool2d(conv2d(images, weights[0]), 2).flatten(1);
      loss = cross_entropy_loss(linear(dropout(linear(features, weights[1]).tanh(), 0.3, true), weights[2]), labels);
      const std::vector<Tensor> gradients = autograd::grad(loss, weights);
      const NoGradGuard no_grad;
      for (std::size_t i = 0; i < weights.size(); ++i) weights[i].sub_(gradients[i], 0.05);
    };
    const std::optional<Graph> graph = recorded ? std::optional(Graph(gpu(), step)) : std::nullopt;
    manual_seed(3);
    for (int i = 0; i < 5; ++i) recorded ? graph->replay() : step();
    weights.push_back(loss);
    return weights;
  };
  const std::vector<Tensor> expected = trained(false);
  const std::vector<Tensor> found = trained(true);
  for (std::size_t i = 0; i < found.size(); ++i) CHECK_CLOSE(found[i], expected[i]);
}

TEST_CASE("a compiled step is replayed, as its batch moves and its weights stay", "[gpu]") {
  const std::vector<Tensor> start{randn({40, 12}, gpu()) / 3, randn({10, 40}, gpu()) / 6};
  const Tensor labels = randint(10, {16}, TensorOptions(kLong).device(gpu()));
  const auto trained = [&](int how) {
    const std::vector<Tensor> weights{start[0].clone().requires_grad_(), start[1].clone().requires_grad_()};
    const auto loss = [&](const Tensor& x) {
      return cross_entropy_loss(linear(dropout(linear(x, weights[0]).tanh().sin() * 2, 0.3, true), weights[1]), labels);
    };
    const auto compiled_loss = compile(loss);
    const auto step = [&](const Tensor& x) {
      const Tensor found = how == 1 ? compiled_loss(x) : loss(x);
      const std::vector<Tensor> gradients = autograd::grad(found, weights);
      const NoGradGuard no_grad;
      for (std::size_t i = 0; i < weights.size(); ++i) weights[i].sub_(gradients[i], 0.05);
      x[0].add_(1);
      return found.detach();
    };
    const auto compiled_step = compile(step);
    manual_seed(3);
    std::vector<Tensor> all = weights;
    for (int i = 0; i < 6; ++i) {
      if (i != 1 && i != 2) all.push_back(i == 4 ? randn({12, 16}, gpu()).t() : randn({16, 12}, gpu()));
      all.insert(all.begin(), how == 2 ? compiled_step(all.back()) : step(all.back()));
    }
    return all;
  };
  const std::vector<Tensor> expected = trained(0);
  for (const int how : {1, 2}) {
    const std::vector<Tensor> found = trained(how);
    for (std::size_t i = 0; i < found.size(); ++i) CHECK_CLOSE(found[i], expected[i]);
  }
}

TEST_CASE("fused chains give what their operators give one by one", "[gpu]") {
  check_property(40, [] {
    const int64_t side = draw_from({6, 400});
    std::vector<std::array<int64_t, 4>> program(draw(2, 12));
    for (auto& step : program) step = {draw(0, 7), draw(0, 2), draw(0, 2), draw(0, 2)};
    const Tensor start = randn({3, side, side}, gpu());
    const auto run = [&](std::vector<Tensor>& x) {
      for (const auto [kind, to, a, b] : program) {
        switch (kind) {
          case 0: x[to] = x[a] * x[b]; break;
          case 1: x[to] = (x[a] + 1).tanh(); break;
          case 2: x[to].add_(x[a]); break;
          case 3: x[to] = x[a].t() - x[b]; break;
          case 4: x[to] = x[a][1] + x[b]; break;
          case 5: x[to][0].fill_(2); break;
          case 6: x[to] = where(x[a] > 0, x[a], x[b].to(kHalf).to(kFloat)); break;
          default: x[to].copy_(x[a].flip(0));
        }
      }
    };
    std::vector<Tensor> eager = start.clone().unbind();
    run(eager);
    std::vector<Tensor> fused = start.clone().unbind();
    Graph(gpu(), [&] { run(fused); }).replay();
    for (std::size_t i = 0; i < eager.size(); ++i)
      require((fused[i] - eager[i]).abs().max().item<double>() < 2e-3 * (1 + eager[i].abs().max().item<double>()),
              "they differ");
  });
  const Tensor x = ones({100}, gpu());
  Tensor y;
  CHECK(Graph(gpu(), [&] { y = ((x * 2 + 1).sigmoid() * x).sqrt(); }).size() == 1);
}

TEST_CASE("a graph keeps its tensors alive, counts its writes, and refuses to read", "[gpu]") {
  const Tensor sum = zeros({1000}, gpu());
  std::optional<Graph> graph;
  {
    const Tensor term = ones({1000}, gpu());
    graph.emplace(gpu(), [&] { sum.add_(term); });
  }
  const Tensor successor = full({1000}, 5.0, gpu());
  CHECK(sum.sum().item<int>() == 0);
  const Tensor product = ones({1000}, gpu()).requires_grad_() * sum;
  graph->replay();
  CHECK(sum.sum().item<int>() == 1000);
  CHECK_REFUSED(product.sum().backward(), "changed in place");

  CHECK_REFUSED(Graph(gpu(), [&] { sum.add_(1).sum().item(); }), "while a graph is being recorded");
  CHECK_REFUSED(Graph(gpu(), [&] { sum.nonzero(); }), "while a graph is being recorded");
  CHECK(sum.sum().item<int>() == 1000);
}

}  // namespace shunt::cuda
