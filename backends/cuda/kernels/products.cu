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

  // The place in a tile of a thread's load number `i`. Neighbouring threads read neighbouring memory.
  __device__ int2 place(int i) const {
    const int index = (i * kSide * kSide) + threadIdx.x;
    return column_stride == 1 ? int2{index / kStretch, index % kStretch} : int2{index % kSide, index / kSide};
  }

  const T* data = nullptr;
  int64_t rows = 0;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

// `right` is transposed, so both have the inner dimension as their columns.
template <class T>
__global__ void __launch_bounds__(kSide* kSide)
    multiply_squares(Matrices<T> left, Matrices<T> right, int64_t depth, Matrices<T> addend, Wide<T> alpha,
                     Wide<T> beta, T* result) {
  // Integers wrap.
  using W = std::conditional_t<Real<Wide<T>>, Wide<T>, std::conditional_t<sizeof(T) == 8, std::uint64_t, unsigned>>;
  using Four = Vector<W, 16 / sizeof(W)>;
  constexpr int kLoads = kStretch / kSide;
  alignas(16) __shared__ W tiles[2][kSide][kPitch];
  const auto across = static_cast<unsigned>(ceil_divide(right.rows, kSide));
  const auto down = static_cast<unsigned>(ceil_divide(left.rows, kSide));
  const int64_t batch = blockIdx.x / across / down;
  const int64_t first_row = int64_t{blockIdx.x / across % down} * kSide;
  const int64_t first_column = int64_t{blockIdx.x % across} * kSide;

  W loaded[2][kLoads];
  const auto fetch = [&](const Matrices<T>& matrices, int64_t first, int64_t inner, W(&into)[kLoads]) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const auto [row, column] = matrices.place(i);
      into[i] =
          first + row < matrices.rows && inner + column < depth ? matrices.at(batch, first + row, inner + column) : 0;
    }
  };
  W sums[2]{};
  // Each turn fetches a stretch while it multiplies the one before.
  for (int64_t inner = 0; inner < depth + kStretch; inner += kStretch) {
    if (inner < depth) {
      fetch(left, first_row, inner, loaded[0]);
      fetch(right, first_column, inner, loaded[1]);
    }
    const int count = inner == 0 ? 0 : static_cast<int>(std::min<int64_t>(depth - (inner - kStretch), kStretch));
#pragma unroll 4
    for (int k = 0; k < count; k += sizeof(Four) / sizeof(W)) {
      const Four a = reinterpret_cast<const Four&>(tiles[0][threadIdx.x / kSide][k]);
      const Four b = reinterpret_cast<const Four&>(tiles[1][threadIdx.x % kSide][k]);
#pragma unroll
      for (int i = 0; i < sizeof(Four) / sizeof(W); ++i) sums[i % 2] += a[i] * b[i];
    }
    if (inner >= depth) break;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      tiles[0][left.place(i).x][left.place(i).y] = loaded[0][i];
      tiles[1][right.place(i).x][right.place(i).y] = loaded[1][i];
    }
    __syncthreads();
  }
  const int64_t row = first_row + (threadIdx.x / kSide);
  const int64_t column = first_column + (threadIdx.x % kSide);
  if (row >= left.rows || column >= right.rows) return;
  const W added = addend.data != nullptr ? static_cast<W>(beta) * addend.at(batch, row, column) : 0;
  result[(((batch * left.rows) + row) * right.rows) + column] = convert<T>((alpha * (sums[0] + sums[1])) + added);
}

void multiply(const Product& product) {
  const auto& [left, right, addend, alpha, beta, result] = product;
  Launcher launcher(result.device());
  const int64_t depth = left.size(-1);
  const int64_t squares = product.batch() * ceil_divide(left.size(-2), kSide) * ceil_divide(right.size(-1), kSide);
  const int64_t stretches = ceil_divide(depth, kStretch);
  const bool small = stretches <= 8 && squares * stretches <= 8 * launcher.gpu.properties.multiProcessorCount;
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
