// Long runs, long chains and large tensors.
#include <cstdlib>
#include <thread>

#include <shunt/graph/interpreter.h>
#include <shunt/graph/models/safetensors.h>

#include "../fuzz/targets.h"
#include "../shell.h"
#include "../testing.h"
#include "allocations.h"
#include "work.h"

namespace shunt {
namespace {

// A thread that ends gives back the freed blocks that it kept.
void on_new_thread(const std::function<void()>& action) { std::jthread(action).join(); }

int64_t bytes_leaked_by(const Work& work, int64_t steps) {
  const auto run = [&](int64_t count) {
    on_new_thread([&] {
      for (int64_t i = 0; i < count; ++i) work();
    });
    return allocations::bytes_in_use.load();
  };
  const int64_t before = run(10);
  return run(steps) - before;
}

// malloc may round the same blocks in other ways.
constexpr int64_t kSlack = 2000;

std::string chain_program(int64_t length) {
  std::string steps = join(Sizes(length), ",", [](int64_t /*zero*/) {
    return R"({"op": "sin", "args": {"self": "%x"}, "out": ["y"]},
              {"op": "add_.Tensor", "args": {"self": "%x", "other": "%y"}})";
  });
  return R"({"inputs": {"x": {"dtype": "float32", "size": [1], "data": [1]}}, "outputs": ["x"], "steps": [)" + steps +
         "]}";
}

}  // namespace

TEST_CASE("training steps leak nothing") {
  for (const auto& [name, work] : kinds_of_work()) {
    INFO(name);
    CHECK(bytes_leaked_by(work, kSlack) < kSlack);
  }
}

TEST_CASE("nor do as many as the demo makes in an hour", "[.hour]") {
  CHECK(bytes_leaked_by(work_on(kCPU), 10'000'000) < kSlack);
}

TEST_CASE("a chain of a million operators runs backward, and is freed") {
  const Tensor x = ones({1}).requires_grad_();
  const int64_t before = allocations::bytes_in_use;
  on_new_thread([&] {
    Tensor y = x;
    for (int i = 0; i < 1'000'000; ++i) y = i % 2 == 0 ? y + 1 : y.t();
    y.backward({}, true);
  });
  CHECK(x.grad().item<double>() == 1);
  // But for the large blocks that wait to be used again.
  CHECK(allocations::bytes_in_use - before < 32 << 20);
}

TEST_CASE("a tensor of more than 2^31 elements is indexed rightly") {
  constexpr int64_t kColumns = 1 << 16;
  const Tensor x = zeros({(1 << 15) + 1, kColumns}, kByte);
  const Tensor flat = x.view(-1);
  const int64_t far = flat.numel() - 3;
  const Tensor places = tensor({int64_t{5}, far});
  flat.index_put_({places}, tensor({2, 7}).to(kByte));
  flat.scatter_add_(0, places, ones({2}, kByte));
  CHECK(x[-1][-3].item<int>() == 8);
  CHECK(elements_of(flat.gather(0, places)) == Numbers{3, 8});
  CHECK(elements_of(flat.index_select(0, places)) == Numbers{3, 8});
  CHECK(x.t()[-3].flip(0)[0].item<int>() == 8);
  CHECK(flat.view(kBool).nonzero().flatten().equal(places));
  CHECK(x.add_(1).sum().item<int64_t>() == x.numel() + 11);
  CHECK(x.amax(1).argmax().item<int64_t>() == x.size(0) - 1);
}

TEST_CASE("ten times the job allocates about ten times the memory") {
  const auto running = [](const RunMode& mode) {
    return [mode](int64_t size) {
      std::string name;
      run_program(parse_program(chain_program(size), name), mode);
    };
  };
  const auto saving = [](int64_t size) {
    const Scratch scratch;
    NamedTensors tensors;
    for (int64_t i = 0; i < size; ++i) tensors[to_string(i)] = ones({4});
    save_safetensors(scratch.path() / "file", tensors);
    load_safetensors(scratch.path() / "file");
  };
  const auto generating = [](int64_t size) {
    std::string records = "namespace: mine\noperators:\n";
    for (int64_t i = 0; i < size / 20; ++i)
      records += format("- {{func: an_operator_of_mine_{}(Tensor x) -> Tensor, doc: A., samples: 'f32[1]'}}\n", i);
    fuzz::targets().at("records").read(records);
  };
  const auto splitting = [](int64_t size) { stack(ones({size, 8}).requires_grad_().unbind()).sum().backward(); };
  const std::map<std::string, std::function<void(int64_t)>> jobs{
      {"eager", running({})},
      {"lazy", running({.device = kLazy})},
      {"functionalized", running({.functionalize = Remove::MutationsAndViews})},
      {"compiled", running({.compile = true})},
      {"safetensors", saving},
      {"records", generating},
      {"views", splitting}};
  for (const auto& job : jobs) {
    const auto bytes_for = [&](int64_t size) {
      const int64_t before = allocations::bytes_ever;
      on_new_thread([&] { job.second(size); });
      return allocations::bytes_ever - before;
    };
    INFO(job.first);
    const int64_t usual = bytes_for(1000);
    CHECK(bytes_for(10000) < 20 * usual);
  }
}

}  // namespace shunt
