// Attention, with a running softmax.
#include <shunt/backends/cuda/kernels/attention.cuh>
#include <shunt/ops/operators_composites.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

// One pair of tiles is fetched while the other is used.
template <class T, int kDepth>
struct Tiles {
  static constexpr int kKeys = kSame<T, float> ? 32 : 64;

  Tile<T, kOwnRows, kDepth> queries;
  Tile<T, kKeys, kDepth> keys[2];
  Tile<T, kKeys, kDepth> values[2];
};

template <class T, int kDepth>
__global__ void __launch_bounds__(kTileThreads)
    attend(const __grid_constant__ Attention<T> problem, Heads<T> output, float* logsumexp) {
  await_turn();
  constexpr int kKeys = Tiles<T, kDepth>::kKeys;
  auto& tiles = shared_tiles<Tiles<T, kDepth>>();
  // Under a causal mask the last queries have most to do.
  const OwnRows own(problem.query_count(), problem.heads, true);
  const RowsOf<const T> keys = problem.keys.of(own.batch, own.head / problem.sharing);
  const RowsOf<const T> values = problem.values.of(own.batch, own.head / problem.sharing);
  const int end = problem.causal ? std::min(keys.rows, own.first + kOwnRows) : keys.rows;
  tiles.queries.fetch(problem.queries.of(own.batch, own.head), own.first);
  tiles.keys[0].fetch(keys, 0);
  tiles.values[0].fetch(values, 0);

  Sums<kDepth> sums;
  float greatest[2]{std::numeric_limits<float>::lowest(), std::numeric_limits<float>::lowest()};
  float totals[2]{};
  for (int first = 0, turn = 0; first < end; first += kKeys, turn ^= 1) {
    wait_for_tiles();
    if (first + kKeys < end) {
      tiles.keys[turn ^ 1].fetch(keys, first + kKeys);
      tiles.values[turn ^ 1].fetch(values, first + kKeys);
    }
    Sums<kKeys> weights = inner_products(tiles.queries, tiles.keys[turn]);
    problem.template score<false>(weights, own.batch, own.head, own.first, first);
    float shrink[2]{greatest[0], greatest[1]};
    weights.for_each([&](float score, int half, int /*column*/) { greatest[half] = fmaxf(greatest[half], score); });
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      greatest[half] = across_row(greatest[half], [](float a, float b) { return fmaxf(a, b); });
      shrink[half] = power_of_two((shrink[half] - greatest[half]) * kLog2E);
      totals[half] *= shrink[half];
    }
    weights.for_each([&](float& weight, int half, int /*column*/) {
      weight = power_of_two((weight - greatest[half]) * kLog2E);
      totals[half] += weight;
    });
    sums.for_each([&](float& sum, int half, int /*column*/) { sum *= shrink[half]; });
    add_weighted(sums, weights, tiles.values[turn]);
  }

  float factors[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const float total = across_row(totals[half], [](float a, float b) { return a + b; });
    // A query that may see no key gives zeros.
    factors[half] = total == 0 ? 0 : 1 / total;
    if (const int query = own.first + own_row(half); query < problem.query_count() && threadIdx.x % 4 == 0)
      logsumexp[problem.query_index(own.batch, own.head, query)] = greatest[half] + logf(total);
  }
  store_rows(output.of(own.batch, own.head), own.first, sums, factors);
}

}  // namespace

void attention(const Tensor& query, const Tensor& key, const Tensor& value, const std::optional<Tensor>& bias,
               bool is_causal, double scale, const Tensor& result, const Tensor& result1) {
  Launcher launcher(result.device());
  const bool fused = visit_attention<Tiles>(launcher, query, value, [&]<class T, int kDepth>() {
    launch_tiles<Tiles<T, kDepth>>(launcher, attend<T, kDepth>, query,
                                   {launcher, query, key, value, bias, is_causal, scale}, {launcher, result},
                                   launcher.write<float>(result1));
  });
  if (fused) return;
  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  const auto [output, logsumexp] = composite::attention(query, key, value, bias, is_causal, scale);
  copy_elements(result, output);
  copy_elements(result1, logsumexp);
}

}  // namespace shunt::cuda
