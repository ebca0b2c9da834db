// Threads that compute while others change the tables.
#include <atomic>
#include <thread>

#include "../testing.h"
#include "work.h"

namespace shunt {

TEST_CASE("threads train in every mode while others register kernels and load and unload plug-ins", "[threads]") {
  constexpr const char* kSim = SHUNT_BUILD_FOLDER "/examples/libsim.so";
  constexpr const char* kPlain = SHUNT_BUILD_FOLDER "/examples/libplain.so";
  std::atomic<int> wrong = 0;
  std::atomic<int> steps = 0;
  std::vector<std::jthread> threads;
  const auto repeat = [&](const auto& action) {
    threads.emplace_back([action](const std::stop_token& stop) {
      while (!stop.stop_requested()) action();
    });
  };
  for (const auto& [name, work] : kinds_of_work()) {
    repeat([&, work, expected = work()] {
      wrong += difference(work(), expected) ? 1 : 0;
      ++steps;
    });
  }
  const auto shared = compile([](const Tensor& x) { return (x.tanh() * x).sum(); });
  for (int i = 0; i < 2; ++i) {
    repeat([&] {
      const Tensor x = randn({3}).requires_grad_();
      wrong += difference(autograd::grad(shared(x), x)[0], autograd::grad((x.tanh() * x).sum(), x)[0]) ? 1 : 0;
    });
  }
  // The backend comes and goes, but an answer from it is right.
  repeat([&, expected = work_on(kCPU)()] {
    error_of([&] { wrong += difference(work_on(Device("sim"))(), expected) ? 1 : 0; });
    error_of([&] { wrong += Operator::find("plain::sizes_of")({ones({7}, Device("plain"))})[0].is_tensor() ? 0 : 1; });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  });
  repeat([] {
    const Registration replaced =
        override_kernel("tanh", "CPU", [](const Tensor& x) { return 2 * sigmoid(2 * x) - 1; });
    const Registration defined = define_operator("stress::twice", "CPU", [](const Tensor& x) { return x * 2; });
    const UserLayer layer("Passing");
  });
  for (int round = 0; round < 10 || steps < 200; ++round) {
    for (const char* path : {kSim, kPlain}) load_plugin(path);
    for (const char* path : {kSim, kPlain}) {
      while (error_of([&] { unload_plugin(path); }).starts_with("tensors still hold")) std::this_thread::yield();
    }
  }
  threads.clear();
  CHECK(wrong == 0);
  CHECK_REFUSED(Device("sim"), "there is no backend 'sim'");
}

}  // namespace shunt
