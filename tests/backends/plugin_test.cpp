// The least backend, and loading and unloading plug-ins, inside one process.
#include <deque>
#include <thread>

#include <shunt/graph/profiler.h>
#include <shunt/ops/fallback/cpu_fallback.h>

#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

constexpr const char* kSim = SHUNT_BUILD_FOLDER "/examples/libsim.so";
constexpr const char* kPlain = SHUNT_BUILD_FOLDER "/examples/libplain.so";

class Loaded {
 public:
  explicit Loaded(std::string path) : path_(std::move(path)) { load_plugin(path_); }
  ~Loaded() {
    CHECK(error_of([&] { unload_plugin(path_); }) == "no error");
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;

 private:
  std::string path_;
};

int64_t trips_of(std::string_view name) {
  int64_t calls = 0;
  for (const FellBack& entry : fallback_report()) calls += entry.op->name() == name ? entry.calls : 0;
  return calls;
}

// The example in C, after `sed` with that script.
std::string build_variant(const Scratch& scratch, const std::string& name, const std::string& script) {
  const auto [status, output] = scratch.run(format(
      "sed '{1}' \"$SOURCE/examples/c_plugin/plain.c\" >{0}.c && cc -shared -fPIC -I\"$BUILD/include\" {0}.c -o {0}.so",
      name, script));
  INFO(output);
  REQUIRE(status == 0);
  return scratch.path() / (name + ".so");
}

}  // namespace

TEST_CASE("a backend with opaque memory runs views, gradients, nested tensors and capture", "[plugins]") {
  const Loaded sim(kSim);
  const auto gradient_on = [](Device device, bool compiled) {
    manual_seed(1);
    const Tensor w = randn({4, 4}, device).requires_grad_();
    const auto loss = [&](const Tensor& x) {
      const Tensor y = x.mm(w).relu() + 1;
      y.t()[1].mul_(3);
      return nested_tensor(y.split(3)).softmax(1).square().sum() + conv1d(y.unsqueeze(0), y.unsqueeze(0)).sum();
    };
    const Tensor x = randn({5, 4}, device);
    (compiled ? compile(loss)(x) : loss(x)).backward();
    return w.grad().cpu();
  };
  for (const bool compiled : {false, true}) CHECK_CLOSE(gradient_on("sim:1", compiled), gradient_on(kCPU, false));
}

TEST_CASE("devices do not mix, but tensors move between them", "[plugins]") {
  const Loaded sim(kSim);
  const Loaded plain(kPlain);
  const Tensor x = counting({3}).to("sim");
  CHECK_REFUSED(x + x.to("sim:1"), "expected tensors on one device, but got sim and sim:1");
  CHECK_REFUSED(x * x.to("plain"), "expected tensors on one device");
  CHECK_REFUSED(x.dot(ones({3})), "expected tensors on one device");
  CHECK_REFUSED(x.to("sim:2"), "there is no sim:2");
  CHECK_REFUSED(empty({1 << 29}, Device("sim")), "sim has no memory for");
  CHECK_CLOSE((x.to("plain").neg().to("sim:1").to("lazy").to("sim") * tensor(2.F)).cpu(), counting({3}) * -2);
}

TEST_CASE("the report counts what fell back, and no plain copy", "[plugins]") {
  const Loaded sim(kSim);
  fallback_report(true);
  const Tensor x = counting({2, 2}).to("sim");
  CHECK_CLOSE(x.mm(x).cpu(), counting({2, 2}).mm(counting({2, 2})));
  CHECK(fallback_report().empty());
  const Tensor doubles = x.sin().sin().to(kDouble);
  doubles.mm(doubles);
  CHECK((trips_of("sin") == 2 && trips_of("mm") == 1));
  CHECK_CONTAINS(to_string(fallback_report()), "Sim: sin");
}

TEST_CASE("threads that write to interleaved views lose nothing", "[plugins][threads]") {
  const Loaded sim(kSim);
  const Tensor shared = zeros({64, 2}, Device("sim"));
  const auto count_up = [&](int column) {
    for (int i = 0; i < 200; ++i) shared.select(1, column).sub_(-1);
  };
  {
    const std::jthread first(count_up, 0);
    const std::jthread second(count_up, 1);
  }
  CHECK_CLOSE(shared.cpu(), full({64, 2}, 200.F));
}

TEST_CASE("a plug-in is unloaded only without tensors, and can then be loaded again", "[plugins]") {
  load_plugin(kPlain);
  const Device device("plain");
  const Operator& own = Operator::find("plain::sizes_of");
  Tensor x = ones({2, 3}, device);
  CHECK_REFUSED(unload_plugin(kPlain), "tensors still hold 1 storages on Plain");
  CHECK_CLOSE(own({x})[0].to<Tensor>().cpu(), tensor({2, 3}));
  x = {};
  unload_plugin(kPlain);
  CHECK_REFUSED(unload_plugin(kPlain), "it is not loaded");
  CHECK_REFUSED(Device("plain"), "there is no backend 'plain'");
  CHECK_REFUSED(ones({2}, device), "Plain");
  CHECK_REFUSED(synchronize(device), "its plug-in was unloaded");
  CHECK_REFUSED(own({ones({2})}), "no longer defined");
  const Loaded again(kPlain);
  CHECK_CLOSE(own({ones({4}, device)})[0].to<Tensor>().cpu(), tensor({4}));
}

TEST_CASE("a plug-in that fails names all its mistakes, and leaves nothing", "[plugins]") {
  const Scratch scratch;
  const std::size_t before = backends().size();
  const std::string error =
      error_of([&] { load_plugin(build_variant(scratch, "typos", R"(s/"neg"/"negg"/; s/"CPU"/"CUP"/)")); });
  CHECK_CONTAINS(error, "there is no operator 'negg'; did you mean 'neg'?");
  CHECK_CONTAINS(error, "there is no backend 'CUP'");
  CHECK_REFUSED(load_plugin(build_variant(scratch, "lacking", "s/copy_in, copy_out/NULL, copy_out/")),
                "needs allocate, free, copy_in and copy_out");
  CHECK_REFUSED(load_plugin(build_variant(scratch, "newer", "s/{SHUNT_C_VERSION/{2/")), "version 2 of the C interface");
  CHECK(backends().size() == before);
  CHECK_REFUSED(Operator::find("plain::sizes_of"), "there is no operator");
}

TEST_CASE("sixteen plug-ins' backends coexist", "[plugins]") {
  const Scratch scratch;
  std::deque<Loaded> all;
  Tensor x = counting({3});
  for (int i = 0; i < 16; ++i) {
    all.emplace_back(build_variant(scratch, format("p{}", i), format("s/Plain/P{0}/; s/plain::/p{0}::/", i)));
    x = x.to(Device(format("p{}", i))).neg() * 2;
  }
  CHECK_CLOSE(std::exchange(x, {}).cpu(), counting({3}) * 65536);
}

TEST_CASE("the profiler has a row for each operator, and an event for each call", "[plugins]") {
  const Tensor w = ones({8, 8}).requires_grad_();
  const Profiler profiler;
  w.mm(w).sum().backward();
  CHECK_CONTAINS(profiler.table(), format("\nmm{}3", std::string(47, ' ')));
  CHECK_CONTAINS(profiler.trace(), R"("name":"mm","ph":"X")");
  CHECK_REFUSED(w.mm(ones({3})), "mm");
}

}  // namespace shunt
