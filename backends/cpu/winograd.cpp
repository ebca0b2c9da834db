// A picture is split into four phases, by the parity of row and column. Each of a tile's 16 pixels is then at a fixed
// distance from the tile's number, so all loops are flat. A row of tiles has one more than it needs, which is dropped.
#include <shunt/backends/cpu/target.h>

#include <atomic>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/gemm.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/backends/cpu/winograd.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/make_tensor.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/winograd.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kTerms = 16;
constexpr int64_t kTilesAtOnce = 64;

// Applies a transform of one dimension down the columns of a square and then along its rows.
template <std::size_t kFrom, class Read, class Transform, class Write>
HWY_INLINE void transform_square(const Read& read, const Transform& transform, const Write& write) {
  using Line = std::array<decltype(read(0, 0)), kFrom>;
  using Transformed = decltype(transform(Line()));
  std::array<Transformed, kFrom> columns;
  Line line;
#pragma GCC unroll 4
  for (std::size_t j = 0; j < kFrom; ++j) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kFrom; ++i) line[i] = read(i, j);
    columns[j] = transform(line);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < std::tuple_size_v<Transformed>; ++i) {
#pragma GCC unroll 4
    for (std::size_t j = 0; j < kFrom; ++j) line[j] = columns[j][i];
    const Transformed row = transform(line);
#pragma GCC unroll 4
    for (std::size_t j = 0; j < row.size(); ++j) write(i, j, row[j]);
  }
}

// Several arrays of one length. They lie an odd number of cache lines apart, so that they do not evict each other.
template <class T>
class Planes {
 public:
  Planes(int64_t count, int64_t length)
      : stride_((((length + kLine - 1) / kLine) | 1) * kLine),
        memory_(allocate({Geometry::contiguous(count * stride_), scalar_type_of<T>}, kCPU)),
        data_(memory_.raw_data<T>()) {}

  T* operator[](int64_t plane) const { return data_ + (plane * stride_); }
  int64_t stride() const { return stride_; }

 private:
  static constexpr int64_t kLine = 64 / sizeof(T);

  int64_t stride_;
  Tensor memory_;
  T* data_;
};

template <class T>
void transform_weights(const T* weights, int64_t pairs, bool flipped, const Planes<T>& terms) {
  constexpr int64_t kChunk = 256;
  parallel_for((pairs + kChunk - 1) / kChunk, kChunk * kTerms, [&](int64_t begin, int64_t end) HWY_ATTR {
    std::array<T, 9 * kChunk> taps;
    for (int64_t first = begin * kChunk; first < std::min(pairs, end * kChunk); first += kChunk) {
      const int64_t count = std::min(kChunk, pairs - first);
      copy_matrix<T>({taps.data(), kChunk, 1}, Matrix<const T>{weights + (9 * first), 1, 9}, 9, count);
      for_each_pack<T>(count, [&](int64_t pair, auto step) SHUNT_VECTOR {
        transform_square<3>(
            [&](int64_t i, int64_t j)
                SHUNT_VECTOR { return step.load(&taps[((flipped ? 8 - (3 * i) - j : (3 * i) + j) * kChunk) + pair]); },
            [](const std::array<Pack<T>, 3>& g)
                SHUNT_VECTOR { return std::array{g[0], (g[0] + g[2] + g[1]) * 0.5, (g[0] + g[2] - g[1]) * 0.5, g[2]}; },
            [&](int64_t i, int64_t j, Pack<T> term)
                SHUNT_VECTOR { step.store(term, terms[(4 * i) + j] + first + pair); });
      });
    }
  });
}

template <class T>
class Winograd {
 public:
  Winograd(const Tensor& input, const Tensor& weight, const T* bias, IntArrayRef padding, bool backward,
           const Tensor& result)
      : input_(input),
        result_(result),
        bias_(bias),
        padding_(padding),
        backward_(backward),
        inputs_(input.size(1)),
        outputs_(result.size(1)),
        pitch_(((result.size(3) + 1) / 2) + 1),
        tiles_((((result.size(2) + 1) / 2) * pitch_) - 1),
        phase_(tiles_ + pitch_ + 1),
        weights_(kTerms, inputs_ * outputs_) {
    transform_weights(weight.raw_data<const T>(), inputs_ * outputs_, backward, weights_);
  }

  bool run() {
    const int64_t blocks = (tiles_ + kTilesAtOnce - 1) / kTilesAtOnce;
    const int64_t work = inputs_ * outputs_ * kTilesAtOnce;
    parallel_for(input_.size(0), blocks * work, [&](int64_t first_sample, int64_t last_sample) {
      const Planes<T> pixels(inputs_, 4 * phase_);
      const Planes<T> sums(outputs_, 4 * phase_);
      for (int64_t sample = first_sample; sample < last_sample; ++sample) {
        parallel_for(inputs_, 8 * phase_, [&](int64_t begin, int64_t end) {
          std::fill(pixels[begin], pixels[end], T{0});
          for_each_phase(input_, sample, begin, end, pixels, padding_,
                         [](auto picture, auto phase, auto... sizes) { copy_matrix<T>(phase, picture, sizes...); });
        });
        parallel_for(blocks, work, [&](int64_t begin, int64_t end) {
          const Planes<T> terms(kTerms, inputs_ * kTilesAtOnce);
          const Planes<T> products(kTerms, outputs_ * kTilesAtOnce);
          for (int64_t first = begin * kTilesAtOnce; first < std::min(tiles_, end * kTilesAtOnce);
               first += kTilesAtOnce)
            convolve_tiles(pixels, terms, products, sums, first, std::min(kTilesAtOnce, tiles_ - first));
        });
        parallel_for(outputs_, 8 * phase_, [&](int64_t begin, int64_t end) {
          for_each_phase(result_, sample, begin, end, sums, {0, 0},
                         [](auto picture, auto phase, auto... sizes) { copy_matrix<T>(picture, phase, sizes...); });
        });
      }
    });
    return is_finite_;
  }

 private:
  // Calls `copy(pixels of the picture, their places in the phase, rows, columns)`.
  template <class Copy>
  void for_each_phase(const Tensor& pictures, int64_t sample, int64_t begin, int64_t end, const Planes<T>& phases,
                      IntArrayRef padding, const Copy& copy) const {
    const IntArrayRef strides = pictures.strides();
    for (int64_t channel = begin; channel < end; ++channel) {
      const Matrix<T> picture{pictures.raw_data<T>() + (sample * strides[0]) + (channel * strides[1]), strides[2],
                              strides[3]};
      for (const int64_t i : {0, 1}) {
        for (const int64_t j : {0, 1}) {
          const int64_t row = i + padding[0];
          const int64_t column = j + padding[1];
          copy(Matrix<T>{picture.at(i, j), 2 * strides[2], 2 * strides[3]},
               Matrix<T>{phases[channel] + place_of(row, column), pitch_, 1}, (pictures.size(2) - i + 1) / 2,
               (pictures.size(3) - j + 1) / 2);
        }
      }
    }
  }

  int64_t place_of(int64_t row, int64_t column) const {
    return (((row % 2 * 2) + (column % 2)) * phase_) + (row / 2 * pitch_) + (column / 2);
  }

  void convolve_tiles(const Planes<T>& pixels, const Planes<T>& terms, const Planes<T>& products, const Planes<T>& sums,
                      int64_t first, int64_t count) {
    using Four = std::array<Pack<T>, 4>;
    for (int64_t channel = 0; channel < inputs_; ++channel) {
      const T* from = pixels[channel] + first;
      for_each_pack<T>(count, [&](int64_t tile, auto step) SHUNT_VECTOR {
        transform_square<4>([&](int64_t i, int64_t j) SHUNT_VECTOR { return step.load(from + place_of(i, j) + tile); },
                            [](const Four& d)
                                SHUNT_VECTOR { return Four{d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]}; },
                            [&](int64_t i, int64_t j, Pack<T> term)
                                SHUNT_VECTOR { term.store(terms[(4 * i) + j] + (channel * kTilesAtOnce) + tile); });
      });
    }
    const int64_t whole_packs = (count + Pack<T>::kLanes - 1) / Pack<T>::kLanes * Pack<T>::kLanes;
    parallel_for(kTerms, inputs_ * outputs_ * count / 16, [&](int64_t begin, int64_t end) {
      for (int64_t term = begin; term < end; ++term) {
        const Matrix<const T> weights{weights_[term], backward_ ? 1 : inputs_, backward_ ? outputs_ : 1};
        gemm<T>({weights,
                 {terms[term], kTilesAtOnce, 1},
                 {products[term], kTilesAtOnce, 1},
                 outputs_,
                 whole_packs,
                 inputs_,
                 false});
      }
    });
    Pack<T> zero_if_finite = 0;
    for (int64_t channel = 0; channel < outputs_; ++channel) {
      const Pack<T> bias = bias_ != nullptr ? bias_[channel] : 0;
      T* to = sums[channel] + first;
      for_each_pack<T>(count, [&](int64_t tile, auto step) SHUNT_VECTOR {
        transform_square<4>(
            [&](int64_t i, int64_t j)
                SHUNT_VECTOR { return Pack<T>::load(products[(4 * i) + j] + (channel * kTilesAtOnce) + tile); },
            [](const Four& m) SHUNT_VECTOR { return std::array{m[0] + m[1] + m[2], m[1] - m[2] - m[3]}; },
            [&](int64_t i, int64_t j, Pack<T> sum) SHUNT_VECTOR {
              zero_if_finite = zero_if_finite + (sum * 0);
              step.store(sum + bias, to + place_of(i, j) + tile);
            });
      });
    }
    if (any_lane(zero_if_finite != 0)) is_finite_ = false;
  }

  const Tensor& input_;
  const Tensor& result_;
  const T* bias_;
  Dims padding_;
  bool backward_;
  int64_t inputs_;  // Channels.
  int64_t outputs_;
  int64_t pitch_;  // From one row of tiles to the next.
  int64_t tiles_;
  int64_t phase_;  // Its length.
  Planes<T> weights_;
  std::atomic<bool> is_finite_ = true;
};

bool convolve_any(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias, IntArrayRef padding,
                  bool backward, const Tensor& result) {
  const ScalarType lanes = lane_type(result.dtype());
  const Staged output(result, lanes);
  const Tensor pictures = input.dtype() == lanes ? input : contiguous_as(input, lanes);
  const Tensor weights = contiguous_as(weight, lanes);
  const Tensor biases = given(bias) ? contiguous_as(*bias, lanes) : Tensor();
  const auto run = [&]<class T>() {
    return Winograd<T>(pictures, weights, given(bias) ? biases.raw_data<T>() : nullptr, padding, backward,
                       output.tensor())
        .run();
  };
  const bool is_finite = lanes == kFloat ? run.operator()<float>() : run.operator()<double>();
  output.finish();
  return is_finite;
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(convolve_any);

bool convolve_by_winograd(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                          const Convolution& convolution, bool backward, const Tensor& result) {
  const IntArrayRef padding = convolution.padding;
  if (!result.is_floating_point() || weight.dim() != 4 || weight.size(2) != 3 || weight.size(3) != 3 ||
      convolution.groups != 1)
    return false;
  for (const int64_t d : {0, 1}) {
    if (convolution.stride[d] != 1 || convolution.dilation[d] != 1 || padding[d] > 2) return false;
  }
  // In multiplications, of which a transform's loads and stores are worth these many.
  constexpr double kForWeights = 250;
  constexpr double kForPixels = 150;
  const auto pairs = static_cast<double>(weight.size(0) * weight.size(1));
  const int64_t tiles_in_one = ((((result.size(2) + 1) / 2) * (((result.size(3) + 1) / 2) + 1)) + 14) / 16 * 16;
  const auto tiles = static_cast<double>(result.size(0) * tiles_in_one);
  const double cost = (pairs * ((16 * tiles) + kForWeights)) +
                      (static_cast<double>(weight.size(0) + weight.size(1)) * tiles * kForPixels);
  if (cost >= 9.0 * static_cast<double>(result.numel()) * static_cast<double>(input.size(1))) return false;
  const Dims paddings = backward ? Dims{2 - padding[0], 2 - padding[1]} : Dims(padding);
  return HWY_DYNAMIC_DISPATCH(convolve_any)(input, weight, bias, paddings, backward, result);
}

}  // namespace shunt::cpu
#endif
