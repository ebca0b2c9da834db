// Trains one network in several processes, each on its share of every batch, and then again alone on whole batches.
//
//   mpirun -n 2 build/examples/data-parallel
#include <cstdio>

#include <shunt/backends/mpi/distributed.h>
#include <shunt/shunt.h>

namespace {

using shunt::Tensor;

constexpr int kSteps = 200;
constexpr int64_t kBatch = 120;

struct Network {
  Tensor hidden = (shunt::randn({64, 16}) / 4).requires_grad_();
  Tensor bias = shunt::zeros({64}, shunt::requires_grad());
  Tensor output = (shunt::randn({1, 64}) / 8).requires_grad_();
};

Tensor loss_of(const Network& network, const Tensor& x) {
  const Tensor guess = linear(linear(x, network.hidden, network.bias).tanh(), network.output);
  return mse_loss(guess, x.sin().sum(1, true));
}

Network train(bool shared) {
  shunt::manual_seed(0);
  const Network network;
  const shunt::optim::SGD optimizer(network, {.lr = 0.01, .momentum = 0.9});
  const dist::DataParallel parallel(network);
  for (int step = 0; step < kSteps; ++step) {
    const Tensor batch = shunt::randn({kBatch, 16});
    optimizer.zero_grad();
    if (shared) {
      parallel.backward(loss_of(network, batch.chunk(dist::world_size())[dist::rank()]));
    } else {
      loss_of(network, batch).backward();
    }
    optimizer.step();
  }
  return network;
}

}  // namespace

int main() try {
  if (kBatch % dist::world_size() != 0)
    shunt::fail("{} ranks cannot share a batch of {} evenly", dist::world_size(), kBatch);
  const Network together = train(true);
  const Network alone = train(false);
  const auto distance = (together.hidden - alone.hidden).abs().max().item<double>();
  if (dist::rank() == 0) {
    std::printf("%d ranks reach a loss of %.3f. Their weights are within %.1e of those that one process reaches.\n",
                dist::world_size(), loss_of(together, shunt::randn({1000, 16})).item<double>(), distance);
  }
  return distance < 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
