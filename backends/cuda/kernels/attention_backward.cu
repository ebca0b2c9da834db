// The gradients of attention. One kernel gives those of the queries and another those of the keys and values; both
// compute the weights again, so neither needs atomics.
#include <shunt/backends/cuda/kernels/attention.cuh>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/attention.h>
#include <shunt/ops/shapes/creation.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

// A pair is queries with the gradients of their outputs, or keys with their values.
template <class T, int kDepth>
struct Tiles {
  static constexpr int kOthers = kSame<T, float> || kDepth > 64 ? 32 : 64;

  template <int kRows>
  struct Pair {
    __device__ void fetch(const Heads<const T>& first_of, const Heads<const T>& second_of, int batch, int head,
                          int row) {
      first.fetch(first_of.of(batch, head), row);
      second.fetch(second_of.of(batch, head), row);
    }

    Tile<T, kRows, kDepth> first;
    Tile<T, kRows, kDepth> second;
  };

  Pair<kOwnRows> own;
  Pair<kOthers> others[2];
  float2 of_queries[2][kOthers];
};

template <class T>
struct Backward {
  // A query's logsumexp and its offset. Where it sees no key, or there is no such query, its weights come out as 0.
  __device__ float2 statistics(int batch, int head, int query) const {
    if (query >= problem.query_count()) return {0, 0};
    const int64_t index = problem.query_index(batch, head, query);
    return {logsumexp[index] == kHidden ? 0 : logsumexp[index], offsets[index]};
  }

  Attention<T> problem;
  Heads<const T> grad;
  Heads<const T> output;
  const float* logsumexp;
  float* offsets;  // For each query, the inner product of its output with that one's gradient.
};

// Turns scores into weights, and the weights' gradients into the scores'.
template <int kOthers, class Statistics>
__device__ __forceinline__ void through_softmax(Sums<kOthers>& scores, Sums<kOthers>& gradients,
                                                const Statistics& statistics) {
  int next = 0;
  scores.for_each([&](float& weight, int half, int column) {
    const auto [logsumexp, offset] = statistics(half, column);
    float& gradient = gradients.at[next / 4][next % 4];
    weight = power_of_two((weight - logsumexp) * kLog2E);
    gradient = weight * (gradient - offset);
    ++next;
  });
}

template <class T, int kDepth>
__global__ void __launch_bounds__(kTileThreads)
    differentiate_queries(const __grid_constant__ Backward<T> given, Heads<T> result) {
  await_turn();
  constexpr int kOthers = Tiles<T, kDepth>::kOthers;
  auto& tiles = shared_tiles<Tiles<T, kDepth>>();
  const Attention<T>& problem = given.problem;
  const OwnRows own(problem.query_count(), problem.heads, true);
  const int end = problem.causal ? std::min(problem.key_count(), own.first + kOwnRows) : problem.key_count();
  const auto fetch = [&](int turn, int first) {
    tiles.others[turn].fetch(problem.keys, problem.values, own.batch, own.head / problem.sharing, first);
  };
  tiles.own.fetch(problem.queries, given.grad, own.batch, own.head, own.first);
  fetch(0, 0);
  wait_for_tiles();

  float2 statistics[2];
  const RowsOf<const T> output = given.output.of(own.batch, own.head);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int query = own.first + own_row(half);
    float offset = 0;
#pragma unroll
    for (int column = threadIdx.x % 4; column < kDepth; column += 4) {
      if (query < output.rows && column < output.columns)
        offset +=
            widen(output.data[(query * output.stride) + column]) * widen(tiles.own.second.at[own_row(half)][column]);
    }
    offset = across_row(offset, [](float a, float b) { return a + b; });
    if (query < output.rows) given.offsets[problem.query_index(own.batch, own.head, query)] = offset;
    statistics[half] = given.statistics(own.batch, own.head, query);
  }

  Sums<kDepth> sums;
  for (int first = 0, turn = 0; first < end; first += kOthers, turn ^= 1) {
    wait_for_tiles();
    if (first + kOthers < end) fetch(turn ^ 1, first + kOthers);
    Sums<kOthers> weights = inner_products(tiles.own.first, tiles.others[turn].first);
    Sums<kOthers> gradients = inner_products(tiles.own.second, tiles.others[turn].second);
    problem.template score<false>(weights, own.batch, own.head, own.first, first);
    through_softmax(weights, gradients, [&](int half, int /*column*/) { return statistics[half]; });
    add_weighted(sums, gradients, tiles.others[turn].first);
  }
  store_rows(result.of(own.batch, own.head), own.first, sums, {problem.scale, problem.scale});
}

template <class T, int kDepth>
__global__ void __launch_bounds__(kTileThreads)
    differentiate_keys(const __grid_constant__ Backward<T> given, Heads<T> of_keys, Heads<T> of_values) {
  await_turn();
  constexpr int kOthers = Tiles<T, kDepth>::kOthers;
  auto& tiles = shared_tiles<Tiles<T, kDepth>>();
  const Attention<T>& problem = given.problem;
  const OwnRows own(problem.key_count(), problem.heads / problem.sharing, false);
  const auto fetch = [&](int turn, int head, int first) {
    tiles.others[turn].fetch(problem.queries, given.grad, own.batch, head, first);
    if (threadIdx.x < kOthers)
      tiles.of_queries[turn][threadIdx.x] = given.statistics(own.batch, head, first + threadIdx.x);
  };
  tiles.own.fetch(problem.keys, problem.values, own.batch, own.head, own.first);

  Sums<kDepth> key_sums;
  Sums<kDepth> value_sums;
  const int begin = problem.causal ? own.first : 0;
  for (int head = own.head * problem.sharing; head < (own.head + 1) * problem.sharing; ++head) {
    fetch(0, head, begin);
    for (int first = begin, turn = 0; first < problem.query_count(); first += kOthers, turn ^= 1) {
      wait_for_tiles();
      if (first + kOthers < problem.query_count()) fetch(turn ^ 1, head, first + kOthers);
      Sums<kOthers> weights = inner_products(tiles.own.first, tiles.others[turn].first);
      Sums<kOthers> gradients = inner_products(tiles.own.second, tiles.others[turn].second);
      problem.template score<true>(weights, own.batch, head, own.first, first);
      through_softmax(weights, gradients, [&](int /*half*/, int column) { return tiles.of_queries[turn][column]; });
      add_weighted(key_sums, gradients, tiles.others[turn].first);
      add_weighted(value_sums, weights, tiles.others[turn].second);
    }
    wait_for_tiles();
  }
  store_rows(of_keys.of(own.batch, own.head), own.first, key_sums, {problem.scale, problem.scale});
  store_rows(of_values.of(own.batch, own.head), own.first, value_sums, {1, 1});
}

}  // namespace

std::tuple<Tensor, Tensor, Tensor> attention_backward(const Tensor& grad_output, const Tensor& query, const Tensor& key,
                                                      const Tensor& value, const std::optional<Tensor>& bias,
                                                      const Tensor& output, const Tensor& logsumexp, bool is_causal,
                                                      double scale) {
  check_attention_backward(grad_output, query, key, value, bias, output, logsumexp);
  Launcher launcher(query.device());
  std::tuple<Tensor, Tensor, Tensor> gradients;
  const bool fused = visit_attention<Tiles>(launcher, query, value, [&]<class T, int kDepth>() {
    const auto like = [](const Tensor& tensor) {
      return allocate(fresh(tensor.sizes(), tensor.dtype()), tensor.device());
    };
    gradients = {like(query), like(key), like(value)};
    const Backward<T> given{{launcher, query, key, value, bias, is_causal, scale},
                            {launcher, grad_output},
                            {launcher, output},
                            launcher.read<float>(logsumexp),
                            launcher.room_for<float>(logsumexp.numel())};
    launch_tiles<Tiles<T, kDepth>>(launcher, differentiate_queries<T, kDepth>, query, given,
                                   {launcher, std::get<0>(gradients)});
    launch_tiles<Tiles<T, kDepth>>(launcher, differentiate_keys<T, kDepth>, key, given,
                                   {launcher, std::get<1>(gradients)}, {launcher, std::get<2>(gradients)});
  });
  if (fused) return gradients;
  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  return composite::attention_backward(grad_output, query, key, value, bias, output, logsumexp, is_causal, scale);
}

}  // namespace shunt::cuda
