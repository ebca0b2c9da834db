// Matrix products. cuBLAS does all but integers, and those so small that its own overhead would be most of the time.
#include <shunt/backends/cuda/kernels/launcher.cuh>
#include <shunt/backends/cuda/kernels/products.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

// A block makes a square of results, a stretch of the inner dimension at a time.
constexpr int kSide = 16;
constexpr int kStretch = 128;
constexpr int kPitch = kStretch + 4;

template <class T>
struct Matrices {
  Matrices(const Launcher& launcher, const Tensor& tensor, bool transposed = false) {
    if (!tensor.defined()) return;
    data = static_cast<const T*>(launcher.source(tensor));
    batch_stride = tensor.dim() == 3 ? tensor.stride(0) : 0;
    rows = tensor.size(transposed ? -1 : -2);
    row_stride = tensor.stride(transposed ? -1 : -2);
    column_stride = tensor.stride(transposed ? -2 : -1);
  }

  __device__ Wide<T> at(int64_t batch, int64_t row, int64_t column) const {
    return widen(data[(batch * batch_stride) + (row * row_stride) + (column * column_stride)]);
  }

  const T* data = nullptr;
  int64_t rows = 0;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

// One thread's part of the stretches of some rows, on their way to a tile. Neighbouring threads read neighbouring
// memory.
template <class T>
class Fetcher {
 public:
  __device__ Fetcher(const Matrices<T>& from, int64_t batch, int64_t first_row)
      : row_(from.column_stride == 1 ? threadIdx.x / kStretch : threadIdx.x % kSide),
        column_(from.column_stride == 1 ? threadIdx.x % kStretch : threadIdx.x / kSide),
        row_step_(from.column_stride == 1 ? kSide * kSide / kStretch : 0),
        column_step_(from.column_stride == 1 ? 0 : kSide),
        rows_left_(static_cast<int>(std::min<int64_t>(from.rows - first_row, kSide)) - row_),
        from_(from),
        first_((batch * from.batch_stride) + ((first_row + row_) * from.row_stride) + (column_ * from.column_stride)) {}

  // Outside the matrix it reads the first element, so that no load waits for a branch.
  __device__ void fetch(int64_t inner, int64_t depth) {
    columns_left_ = static_cast<int>(std::min<int64_t>(depth - inner, kStretch)) - column_;
    const int64_t step = (row_step_ * from_.row_stride) + (column_step_ * from_.column_stride);
#pragma unroll
    for (int i = 0; i < kLoads; ++i)
      loaded_[i] = from_.data[has(i) ? first_ + (inner * from_.column_stride) + (i * step) : 0];
  }

  template <class W>
  __device__ void store(W (&tile)[kSide][kPitch]) const {
#pragma unroll
    for (int i = 0; i < kLoads; ++i)
      tile[row_ + (i * row_step_)][column_ + (i * column_step_)] = has(i) ? widen(loaded_[i]) : 0;
  }

 private:
  static constexpr int kLoads = kStretch / kSide;

  __device__ bool has(int i) const { return i * row_step_ < rows_left_ && i * column_step_ < columns_left_; }

  int row_;
  int column_;
  int row_step_;
  int column_step_;
  int rows_left_;
  int columns_left_ = 0;
  const Matrices<T>& from_;
  int64_t first_;
  T loaded_[kLoads];
};

// `right` is transposed, so both have the inner dimension as their columns.
template <class T>
__global__ void __launch_bounds__(kSide* kSide, sizeof(T) > 4 ? 2 : 3)
    multiply_squares(const __grid_constant__ Matrices<T> left, const __grid_constant__ Matrices<T> right, int64_t depth,
                     Matrices<T> addend, Wide<T> alpha, Wide<T> beta, T* result) {
  // Integers wrap.
  using W = std::conditional_t<Real<Wide<T>>, Wide<T>, std::conditional_t<sizeof(T) == 8, std::uint64_t, unsigned>>;
  using Stripe = Vector<W, 16 / sizeof(W)>;
  alignas(16) __shared__ W tiles[2][kSide][kPitch];
  const auto across = static_cast<unsigned>(ceil_divide(right.rows, kSide));
  const auto down = static_cast<unsigned>(ceil_divide(left.rows, kSide));
  const int64_t batch = blockIdx.x / across / down;
  const int64_t first_row = int64_t{blockIdx.x / across % down} * kSide;
  const int64_t first_column = int64_t{blockIdx.x % across} * kSide;

  Fetcher<T> of_left(left, batch, first_row);
  Fetcher<T> of_right(right, batch, first_column);
  const auto fetch = [&](int64_t inner) {
    if (inner >= depth) return;
    of_left.fetch(inner, depth);
    of_right.fetch(inner, depth);
  };
  await_turn();
  fetch(0);
  // 16 threads share 4 by 4 results, and each takes its part of the inner dimension.
  constexpr int kLanes = sizeof(Stripe) / sizeof(W);
  const int part = threadIdx.x % 16;
  const int top = threadIdx.x / 64 * 4;
  const int side = threadIdx.x / 16 % 4 * 4;
  W sums[16]{};
  for (int64_t inner = 0; inner < depth; inner += kStretch) {
    of_left.store(tiles[0]);
    of_right.store(tiles[1]);
    __syncthreads();
    fetch(inner + kStretch);
    const int count = static_cast<int>(std::min<int64_t>(depth - inner, kStretch));
    for (int k = part * kLanes; k < count; k += 16 * kLanes) {
      Stripe columns[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) columns[j] = reinterpret_cast<const Stripe&>(tiles[1][side + j][k]);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Stripe row = reinterpret_cast<const Stripe&>(tiles[0][top + i][k]);
#pragma unroll
        for (int n = 0; n < 4 * kLanes; ++n) sums[(4 * i) + (n % 4)] += row[n / 4] * columns[n % 4][n / 4];
      }
    }
    __syncthreads();
  }
  // Each step trades half of a thread's sums with another's, until it has the whole of result number `part`.
#pragma unroll
  for (int half = 8; half > 0; half /= 2) {
    const bool upper = (part & half) != 0;
#pragma unroll
    for (int i = 0; i < half; ++i)
      sums[i] = (upper ? sums[i + half] : sums[i]) + __shfl_xor_sync(~0U, upper ? sums[i] : sums[i + half], half);
  }
  const int64_t row = first_row + top + (part / 4);
  const int64_t column = first_column + side + (part % 4);
  if (row >= left.rows || column >= right.rows) return;
  const W added = addend.data != nullptr ? static_cast<W>(beta) * addend.at(batch, row, column) : 0;
  result[(((batch * left.rows) + row) * right.rows) + column] = convert<T>((alpha * sums[0]) + added);
}

void multiply(const Product& product) {
  const auto& [left, right, addend, alpha, beta, result] = product;
  Launcher launcher(result.device());
  const int64_t depth = left.size(-1);
  const int64_t squares = product.batch() * ceil_divide(left.size(-2), kSide) * ceil_divide(right.size(-1), kSide);
  const int64_t stretches = ceil_divide(depth, kStretch);
  const bool small = stretches <= 16 && squares * stretches <= 8 * launcher.gpu.properties.multiProcessorCount;
  if (result.is_floating_point() && !small && depth > 0 && multiply_in_cublas(launcher, product)) return;

  const ScalarType dtype = result.dtype() < kInt ? kInt : result.dtype();
  const auto converted = [&](const Tensor& tensor) {
    return !tensor.defined() || tensor.dtype() == dtype ? tensor : launcher.packed(tensor, dtype);
  };
  visit_among<float, B16, F16, double, int64_t, int>(dtype, [&]<class T>() {
    launcher.launch(multiply_squares<T>, {Launcher::block_count(squares), kSide * kSide}, {launcher, converted(left)},
                    {launcher, converted(right), true}, depth, {launcher, converted(addend)}, alpha.to<Wide<T>>(),
                    beta.to<Wide<T>>(), launcher.write<T>(result));
  });
  launcher.finish();
}

}  // namespace

void mm(const Tensor& self, const Tensor& mat2, const Tensor& result) { multiply({self, mat2, {}, 1, 0, result}); }

void addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta, const Scalar& alpha,
           const Tensor& result) {
  Work work(result.device());
  multiply({mat1, mat2, beta.equals(0) ? Tensor() : expanded(work.here(self), result.sizes()), alpha, beta, result});
}

}  // namespace shunt::cuda
