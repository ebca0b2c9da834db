// Attention that never builds the whole matrix of scores. A tile of queries meets the keys a block at a time, with
// a running softmax. Scores lie with a row for each key, so each query is one lane and no lanes are ever summed.
#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/gemm.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/attention.h>

#include "operators_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/attention.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kKeys = 128;

template <class T>
constexpr T kHidden = -std::numeric_limits<T>::infinity();

template <class T>
Matrix<T> head_of(const Tensor& tensor, int64_t batch, int64_t head) {
  const IntArrayRef strides = tensor.strides();
  return {tensor.raw_data<T>() + (batch * strides[0]) + (head * strides[1]), strides[2], strides[3]};
}

template <class T>
Tensor in_lanes(const Tensor& tensor) {
  return tensor.dtype() == scalar_type_of<T> ? tensor : contiguous_as(tensor, scalar_type_of<T>);
}

// What the forward and the backward pass share.
template <class T>
struct Problem {
  Problem(const Tensor& q, const Tensor& k, const Tensor& v, const std::optional<Tensor>& added, bool is_causal,
          double factor)
      : query(in_lanes<T>(q)), key(in_lanes<T>(k)), value(in_lanes<T>(v)), causal(is_causal), scale(factor) {
    if (given(added)) bias = in_lanes<T>(*added).expand({q.size(0), heads, queries, keys});
  }

  // How many keys the queries before `end` see.
  int64_t visible(int64_t end) const { return causal ? std::min(keys, end) : keys; }

  Tensor query;
  Tensor key;
  Tensor value;
  Tensor bias;
  bool causal;
  T scale;
  int64_t heads = query.size(1);
  int64_t sharing = heads / key.size(1);
  int64_t queries = query.size(2);
  int64_t keys = key.size(2);
  int64_t depth = query.size(3);
  int64_t value_depth = value.size(3);
  // A narrow tile wastes less on the hidden half of the scores.
  int64_t width = causal || sizeof(T) == 8 ? 32 : 64;
};

// Some queries of one head, as columns.
template <class T>
class Tile {
 public:
  explicit Tile(const Problem<T>& problem) : p_(problem) {}

  Matrix<T> columns(pool::Vector<T>& memory, int64_t rows) const {
    memory.resize(rows * p_.width);
    return {memory.data(), p_.width, 1};
  }

  void move_to(int64_t batch, int64_t head, int64_t first_query) {
    batch_ = batch;
    head_ = head;
    first = first_query;
    count = std::min(p_.width, p_.queries - first);
    copy_matrix(columns(queries_, p_.depth), own<T>(p_.query).transposed(), p_.depth, count);
    for (T& element : queries_) element *= p_.scale;
  }

  // These queries' rows of a tensor, and this head's rows of keys or values.
  template <class U>
  Matrix<U> own(const Tensor& tensor) const {
    return head_of<U>(tensor, batch_, head_).from(first, 0);
  }
  template <class U>
  Matrix<U> shared(const Tensor& tensor, int64_t first_key) const {
    return head_of<U>(tensor, batch_, head_ / p_.sharing).from(first_key, 0);
  }

  Matrix<T> scores(int64_t first_key, int64_t keys) {
    const Matrix<T> scores = columns(scores_, kKeys);
    if (p_.bias.defined()) copy_matrix(scores, own<T>(p_.bias).transposed().from(first_key, 0), keys, count);
    gemm<T>({shared<const T>(p_.key, first_key), columns(queries_, p_.depth), scores, keys, count, p_.depth,
             p_.bias.defined()});
    for (int64_t key = std::max<int64_t>(0, first + 1 - first_key); p_.causal && key < keys; ++key) {
      std::fill_n(scores.at(key, 0), std::min(count, first_key + key - first), kHidden<T>);
    }
    return scores;
  }

  // Calls `visit(column)` for each pack of queries. Lanes past the last query hold leftovers that nobody reads.
  template <class Visit>
  HWY_INLINE void for_each_column(const Visit& visit) const {
    for (int64_t column = 0; column < count; column += Pack<T>::kLanes) visit(column);
  }

  int64_t first = 0;
  int64_t count = 0;

 private:
  const Problem<T>& p_;
  int64_t batch_ = 0;
  int64_t head_ = 0;
  pool::Vector<T> queries_;
  pool::Vector<T> scores_;
};

// A query that has seen only hidden keys subtracts nothing, so its weights are 0 and not NaN.
template <class T>
HWY_INLINE Pack<T> shift_for(Pack<T> greatest) {
  return where(greatest == kHidden<T>, 0, greatest);
}

template <class T>
HWY_INLINE void scale_column(T* column, int64_t rows, int64_t stride, Pack<T> factor) {
  for (int64_t row = 0; row < rows; ++row, column += stride) (Pack<T>::load(column) * factor).store(column);
}

template <class T>
void attend(const Problem<T>& p, Tile<T>& tile, Matrix<T> sums, Matrix<T> output, T* logsumexp) {
  std::array<T, 64> greatest;
  std::array<T, 64> totals{};
  greatest.fill(kHidden<T>);
  for (int64_t first = 0, end = p.visible(tile.first + tile.count); first < end; first += kKeys) {
    const int64_t keys = std::min(kKeys, end - first);
    const Matrix<T> scores = tile.scores(first, keys);
    tile.for_each_column([&](int64_t column) SHUNT_VECTOR {
      const Pack<T> before = Pack<T>::load(&greatest[column]);
      Pack<T> now = before;
      for (int64_t key = 0; key < keys; ++key) now = fast_max(now, Pack<T>::load(scores.at(key, column)));
      const Pack<T> shift = shift_for(now);
      const Pack<T> decay = weight_of(before - shift);
      Pack<T> total = 0;
      for (int64_t key = 0; key < keys; ++key) {
        const Pack<T> weight = weight_of(Pack<T>::load(scores.at(key, column)) - shift);
        weight.store(scores.at(key, column));
        total = total + weight;
      }
      now.store(&greatest[column]);
      ((Pack<T>::load(&totals[column]) * decay) + total).store(&totals[column]);
      if (first > 0) scale_column(sums.at(0, column), p.value_depth, sums.row_stride, decay);
    });
    gemm<T>({tile.template shared<const T>(p.value, first).transposed(), scores, sums, p.value_depth, tile.count, keys,
             first > 0});
  }
  tile.for_each_column([&](int64_t column) SHUNT_VECTOR {
    const int64_t lanes = std::min(Pack<T>::kLanes, tile.count - column);
    const Pack<T> total = Pack<T>::load(&totals[column], lanes, 1);
    scale_column(sums.at(0, column), p.value_depth, sums.row_stride, where(total == 0, 0, 1 / total));
    (Pack<T>::load(&greatest[column]) + log(total)).store(logsumexp + column, lanes);
  });
  copy_matrix(output, sums.transposed(), tile.count, p.value_depth);
}

template <class T>
void forward(const Tensor& query, const Tensor& key, const Tensor& value, const std::optional<Tensor>& bias,
             bool is_causal, double scale, const Tensor& result, const Tensor& logsumexp) {
  const Problem<T> p(query, key, value, bias, is_causal, scale);
  const Staged output(result, scalar_type_of<T>);
  const int64_t tiles = (p.queries + p.width - 1) / p.width;
  parallel_for(query.size(0) * p.heads * tiles, (p.width * p.keys * (p.depth + 32) / 8) + 64,
               [&](int64_t begin, int64_t end) {
                 Tile<T> tile(p);
                 pool::Vector<T> sums;
                 for (int64_t task = begin; task < end; ++task) {
                   const int64_t plane = task / tiles;
                   tile.move_to(plane / p.heads, plane % p.heads, task % tiles * p.width);
                   attend(p, tile, tile.columns(sums, p.value_depth), tile.template own<T>(output.tensor()),
                          logsumexp.raw_data<T>() + (plane * p.queries) + tile.first);
                 }
               });
  output.finish();
}

// The gradients of one tile's queries, and its share in those of the keys and values.
template <class T>
class Differentiator {
 public:
  Differentiator(const Problem<T>& problem, TensorList given, TensorList gradients)
      : p_(problem), tile_(problem), given_(given), gradients_(gradients) {}

  void run(int64_t batch, int64_t head, int64_t first_query) {
    tile_.move_to(batch, head, first_query);
    const Matrix<const T> grad = tile_.template own<const T>(given_[0]);
    const Matrix<T> grad_columns = tile_.columns(grad_, p_.value_depth);
    const Matrix<T> output_columns = tile_.columns(output_, p_.value_depth);
    copy_matrix(grad_columns, grad.transposed(), p_.value_depth, tile_.count);
    copy_matrix(output_columns, tile_.template own<const T>(given_[1]).transposed(), p_.value_depth, tile_.count);
    std::array<T, 64> shifts{};
    std::copy_n(given_[2].raw_data<T>() + (((batch * p_.heads) + head) * p_.queries) + first_query, tile_.count,
                shifts.begin());
    std::array<T, 64> expected;
    tile_.for_each_column([&](int64_t column) SHUNT_VECTOR {
      Pack<T> sum = 0;
      for (int64_t row = 0; row < p_.value_depth; ++row)
        sum = sum + (Pack<T>::load(grad_columns.at(row, column)) * Pack<T>::load(output_columns.at(row, column)));
      sum.store(&expected[column]);
    });

    const Matrix<T> of_scores = tile_.columns(of_scores_, kKeys);
    const Matrix<T> of_queries = tile_.columns(of_queries_, p_.depth);
    for (int64_t first = 0, end = p_.visible(first_query + tile_.count); first < end; first += kKeys) {
      const int64_t keys = std::min(kKeys, end - first);
      const Matrix<T> weights = tile_.scores(first, keys);
      gemm<T>({tile_.template shared<const T>(p_.value, first), grad_columns, of_scores, keys, tile_.count,
               p_.value_depth, false});
      tile_.for_each_column([&](int64_t column) SHUNT_VECTOR {
        const Pack<T> shift = shift_for(Pack<T>::load(&shifts[column]));
        const Pack<T> level = Pack<T>::load(&expected[column]);
        const Pack<T> scale = p_.scale;
        for (int64_t key = 0; key < keys; ++key) {
          const Pack<T> weight = weight_of(Pack<T>::load(weights.at(key, column)) - shift);
          weight.store(weights.at(key, column));
          (weight * (Pack<T>::load(of_scores.at(key, column)) - level) * scale).store(of_scores.at(key, column));
        }
      });
      gemm<T>({weights, grad, tile_.template shared<T>(gradients_[2], first), keys, p_.value_depth, tile_.count, true});
      gemm<T>({of_scores, tile_.template own<const T>(p_.query), tile_.template shared<T>(gradients_[1], first), keys,
               p_.depth, tile_.count, true});
      gemm<T>({tile_.template shared<const T>(p_.key, first).transposed(), of_scores, of_queries, p_.depth, tile_.count,
               keys, first > 0});
    }
    copy_matrix(tile_.template own<T>(gradients_[0]), of_queries.transposed(), tile_.count, p_.depth);
  }

 private:
  const Problem<T>& p_;
  Tile<T> tile_;
  TensorList given_;      // The output's gradient, the output, and the logsumexp.
  TensorList gradients_;  // Of the query, the key and the value.
  pool::Vector<T> grad_;
  pool::Vector<T> output_;
  pool::Vector<T> of_scores_;
  pool::Vector<T> of_queries_;
};

template <class T>
std::tuple<Tensor, Tensor, Tensor> backward(const Tensor& grad_output, const Tensor& query, const Tensor& key,
                                            const Tensor& value, const std::optional<Tensor>& bias,
                                            const Tensor& output, const Tensor& logsumexp, bool is_causal,
                                            double scale) {
  const Problem<T> p(query, key, value, bias, is_causal, scale);
  const std::array given{in_lanes<T>(grad_output), in_lanes<T>(output), contiguous_as(logsumexp, scalar_type_of<T>)};
  std::array gradients{query, key, value};
  for (Tensor& gradient : gradients) {
    gradient = allocate({Geometry::contiguous(gradient.sizes()), scalar_type_of<T>}, kCPU);
    fill_elements(gradient, 0);
  }
  // Heads that share keys go to one thread, which adds their gradients in order.
  parallel_for(query.size(0) * key.size(1), (p.sharing * p.queries * p.keys * (p.depth + 32) / 4) + 64,
               [&](int64_t begin, int64_t end) {
                 Differentiator<T> differentiator(p, given, gradients);
                 for (int64_t plane = begin * p.sharing; plane < end * p.sharing && p.keys > 0; ++plane) {
                   for (int64_t first = 0; first < p.queries; first += p.width)
                     differentiator.run(plane / p.heads, plane % p.heads, first);
                 }
               });
  return {contiguous_as(gradients[0], query.dtype()), contiguous_as(gradients[1], query.dtype()),
          contiguous_as(gradients[2], query.dtype())};
}

auto forward_for(ScalarType dtype) { return dtype == kDouble ? forward<double> : forward<float>; }
auto backward_for(ScalarType dtype) { return dtype == kDouble ? backward<double> : backward<float>; }

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(forward_for);
HWY_EXPORT(backward_for);

void attention(const Tensor& query, const Tensor& key, const Tensor& value, const std::optional<Tensor>& bias,
               bool is_causal, double scale, const Tensor& result, const Tensor& result1) {
  HWY_DYNAMIC_DISPATCH(forward_for)(query.dtype())(query, key, value, bias, is_causal, scale, result, result1);
}

std::tuple<Tensor, Tensor, Tensor> attention_backward(const Tensor& grad_output, const Tensor& query, const Tensor& key,
                                                      const Tensor& value, const std::optional<Tensor>& bias,
                                                      const Tensor& output, const Tensor& logsumexp, bool is_causal,
                                                      double scale) {
  check_attention_backward(grad_output, query, key, value, bias, output, logsumexp);
  return HWY_DYNAMIC_DISPATCH(backward_for)(query.dtype())(grad_output, query, key, value, bias, output, logsumexp,
                                                           is_causal, scale);
}

}  // namespace shunt::cpu
#endif
