// The result is cut into blocks by its sizes alone, and threads share the blocks. With AVX-512, LIBXSMM multiplies a
// block with code that it makes for just those sizes. Its AVX2 code is slower than tiles.cpp, which does the rest.
#include <shunt/backends/cpu/target.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include <blis.h>

#include <shunt/backends/cpu/gemm.h>
#ifdef SHUNT_HAS_LIBXSMM
#include <libxsmm.h>
#endif

#include <shunt/backends/cpu/threads.h>
#include <shunt/backends/cpu/tiles.h>

namespace shunt::cpu {
namespace {

// Of a library's two functions, the one for T.
template <std::floating_point T, class ForFloat, class ForDouble>
auto of_type(ForFloat* for_float, ForDouble* for_double) {
  return std::get<std::same_as<T, float> ? 0 : 1>(std::pair(for_float, for_double));
}

bool uses_libxsmm() {
#ifdef SHUNT_HAS_LIBXSMM
  static const bool has_avx512 = target_name() == "AVX3";
  return has_avx512;
#else
  return false;
#endif
}

#ifdef SHUNT_HAS_LIBXSMM
// LIBXSMM keeps each kernel for good. A program with ever new sizes would fill memory with them, so there is a limit.
constexpr std::size_t kMostKernels = 8192;

bool has_room_for_kernels() {
  libxsmm_registry_info info{};
  return libxsmm_get_registry_info(&info) != EXIT_SUCCESS || info.size < kMostKernels;
}

// LIBXSMM counts in columns, so it computes the transpose: c' = b' * a'. Null if it has no kernel for this.
template <std::floating_point T>
auto find_kernel(const Product<T>& p) {
  using Kernel = void (*)(const T*, const T*, T*, ...);
  using Key = std::array<libxsmm_blasint, 7>;
  struct Recent {
    Key key;
    Kernel kernel;
  };
  static constinit thread_local std::array<Recent, 256> recent{};
  static constinit std::atomic<std::size_t> misses = 0;
  static constinit std::atomic<bool> full = false;

  const bool transposed = p.a.column_stride != 1;
  const int64_t a_stride = transposed ? p.a.column_stride : p.a.row_stride;
  // Its code has 32-bit byte offsets.
  const int64_t reach = std::max({a_stride, p.b.row_stride, p.c.row_stride}) * std::max(p.rows, p.depth) * sizeof(T);
  if (reach > std::numeric_limits<int>::max()) return Kernel();
  const int flags = (transposed ? LIBXSMM_GEMM_FLAG_TRANS_B : 0) | (p.accumulate ? 0 : LIBXSMM_GEMM_FLAG_BETA_0);
  const auto narrow = [](auto... numbers) { return Key{static_cast<libxsmm_blasint>(numbers)...}; };
  const Key key = narrow(p.columns, p.rows, p.depth, p.b.row_stride, a_stride, p.c.row_stride, flags);
  std::uint32_t hash = 0;
  for (const libxsmm_blasint part : key) hash = (hash * 31) + part;
  Recent& entry = recent[(hash * 0x9E3779B1U) >> 24];
  if (entry.key == key) return entry.kernel;

  if (++misses % 1024 == 0 && !full) full = !has_room_for_kernels();
  if (full) return Kernel();
  const T one = 1;
  const T kept = p.accumulate ? 1 : 0;
  const int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
  const auto dispatch = of_type<T>(libxsmm_smmdispatch, libxsmm_dmmdispatch);
  entry = {key, dispatch(key[0], key[1], key[2], &key[3], &key[4], &key[5], &one, &kept, &flags, &prefetch)};
  return entry.kernel;
}
#endif

template <class T>
void multiply(const Product<T>& p, Upcoming upcoming = {}) {
#ifdef SHUNT_HAS_LIBXSMM
  if constexpr (std::floating_point<T>) {
    if (const auto kernel = uses_libxsmm() ? find_kernel(p) : nullptr) return kernel(p.b.data, p.a.data, p.c.data);
  }
#endif
  multiply_in_tiles(p, upcoming);
}

// Memory for a copy of a block, taken when it is first needed.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t elements) : elements_(elements) {}
  ~Scratch() {
    if (data_ != nullptr) pool::Allocator<T>().deallocate(data_, elements_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // With contiguous rows, `stride` apart.
  Matrix<T> blank(int64_t stride) {
    if (data_ == nullptr) data_ = pool::Allocator<T>().allocate(elements_);
    return {data_, stride, 1};
  }
  Matrix<T> copy_of(Matrix<const T> from, int64_t rows, int64_t columns, int64_t stride) {
    copy_matrix(blank(stride), from, rows, columns);
    return blank(stride);
  }

 private:
  int64_t elements_;
  T* data_ = nullptr;
};

// A panel of b, most_depth() x kWidth, stays in the cache while up to most_height() rows of a pass by.
template <class T>
constexpr int64_t kWidth = 256 / sizeof(T);
constexpr int64_t kShortBand = 384;
int64_t most_depth() { return uses_libxsmm() ? 256 : 512; }
int64_t most_height() { return uses_libxsmm() ? kShortBand : 1200; }
constexpr int64_t kLeastLayer = 256;
constexpr int64_t kFewVectors = 4;
constexpr int64_t kFewRows = 8;

template <class T>
bool has_contiguous_rows(Matrix<const T> matrix, int64_t columns) {
  return matrix.column_stride == 1 && matrix.row_stride >= columns;
}

template <class T>
bool has_contiguous_columns(Matrix<const T> matrix, int64_t rows) {
  return matrix.row_stride == 1 && matrix.column_stride >= std::max<int64_t>(rows, 2);
}

// The stride of a dimension of size 1 can be anything; make it what a contiguous matrix has.
template <class T>
void tidy(Matrix<T>& matrix, int64_t rows, int64_t columns) {
  if (columns == 1) matrix.column_stride = 1;
  if (rows == 1) matrix.row_stride = columns;
}

// Equal parts of at most `most`, as multiples of `unit`.
int64_t part_size(int64_t total, int64_t most, int64_t unit) {
  const int64_t parts = (total + most - 1) / most;
  return (((total + parts - 1) / parts) + unit - 1) / unit * unit;
}

// Some rows of the result, in the columns from `first` to `last`.
template <class T>
void multiply_band(const Product<T>& p, int64_t first, int64_t last, Scratch<T>& a_copy, Scratch<T>& b_copy) {
  // Few rows wait for memory, which gives a few long rows of b faster than many short ones.
  if (p.rows <= kFewRows && p.b.column_stride == 1 && p.columns > kWidth<T>) {
    for (int64_t k = 0; k < p.depth; k += kFewRows) {
      multiply_in_tiles<T>({p.a.from(0, k), p.b.from(k, first), p.c.from(0, first), p.rows, last - first,
                            std::min(kFewRows, p.depth - k), p.accumulate || k > 0},
                           {});
    }
    return;
  }
  const int64_t step = part_size(p.depth, most_depth(), 1);
  for (int64_t k = 0; k < p.depth; k += step) {
    const int64_t depth = std::min(step, p.depth - k);
    Matrix<const T> a = p.a.from(0, k);
    if (!has_contiguous_rows(a, depth) && !has_contiguous_columns(a, p.rows))
      a = a_copy.copy_of(a, p.rows, depth, depth);
    for (int64_t column = first; column < last; column += kWidth<T>) {
      const int64_t width = std::min(kWidth<T>, last - column);
      Matrix<const T> b = p.b.from(k, column);
      // A copy pays where many rows will read it and it would otherwise be spread over the cache.
      if (!has_contiguous_rows(b, width) || (p.rows >= 32 && b.row_stride > 2 * kWidth<T>))
        b = b_copy.copy_of(b, depth, width, kWidth<T>);
      const int64_t next = column + width < last ? column + width : first;
      const int64_t next_k = next == first ? k + depth : k;
      multiply(Product<T>{a, b, p.c.from(0, column), p.rows, width, depth, p.accumulate || k > 0},
               {p.b.from(next_k, next), std::min(step, p.depth - next_k), std::min(kWidth<T>, last - next)});
    }
  }
}

// A result of one block cannot be shared among threads, but its depth can.
template <class T>
void multiply_in_layers(const Product<T>& p) {
  const int64_t layers = std::min<int64_t>(8, p.depth / kLeastLayer);
  const int64_t size = p.rows * p.columns;
  pool::Vector<T> sums(layers * size);
  parallel_for(layers, size * p.depth / layers / 16, [&](int64_t begin, int64_t end) {
    Scratch<T> a_copy(p.rows * most_depth());
    Scratch<T> b_copy(kWidth<T> * most_depth());
    for (int64_t layer = begin; layer < end; ++layer) {
      const int64_t first = p.depth * layer / layers;
      const Matrix<T> sum{&sums[layer * size], p.columns, 1};
      multiply_band<T>({p.a.from(0, first), p.b.from(first, 0), sum, p.rows, p.columns,
                        (p.depth * (layer + 1) / layers) - first, false},
                       0, p.columns, a_copy, b_copy);
    }
  });
  for (int64_t row = 0; row < p.rows; ++row) {
    T* total = p.c.at(row, 0);
    if (!p.accumulate) std::fill_n(total, p.columns, 0);
    for (int64_t layer = 0; layer < layers; ++layer)
      std::transform(total, total + p.columns, &sums[(layer * size) + (row * p.columns)], total, std::plus());
  }
}

// Some rows of one column of the result.
template <class T>
void dot_products(const Product<T>& p, int64_t row, int64_t rows, int64_t column) {
  if constexpr (std::floating_point<T>) {
    T one = 1;
    T kept = p.accumulate ? 1 : 0;
    of_type<T>(bli_sgemv, bli_dgemv)(BLIS_NO_TRANSPOSE, BLIS_NO_CONJUGATE, rows, p.depth, &one,
                                     const_cast<T*>(p.a.at(row, 0)), p.a.row_stride, 1,
                                     const_cast<T*>(p.b.at(0, column)), 1, &kept, p.c.at(row, column), p.c.row_stride);
  } else {
    for (const int64_t end = row + rows; row < end; ++row) {
      T& sum = *p.c.at(row, column);
      sum = std::inner_product(p.a.at(row, 0), p.a.at(row, p.depth), p.b.at(0, column), p.accumulate ? sum : 0);
    }
  }
}

// False unless one side is a few vectors, and the other is one, or a large matrix that is contiguous along the depth.
// Copying such a matrix would cost more than the dot products along its rows.
template <class T>
bool multiply_as_dot_products(const Product<T>& p) {
  constexpr int64_t kRowsAtOnce = 16;
  for (Product<T> q : {p, Product<T>{p.b.transposed(), p.a.transposed(), p.c.transposed(), p.columns, p.rows, p.depth,
                                     p.accumulate}}) {
    const bool as_it_lies = has_contiguous_rows(q.a, q.depth);
    if (q.columns > kFewVectors || q.depth < 64 || q.rows * q.depth < 2048 || (!as_it_lies && q.rows > 1)) continue;
    Scratch<T> row(q.depth);
    Scratch<T> vectors(q.columns * q.depth);
    if (!as_it_lies) q.a = row.copy_of(q.a, 1, q.depth, q.depth);
    if (q.b.row_stride != 1) q.b = vectors.copy_of(q.b.transposed(), q.columns, q.depth, q.depth).transposed();
    const int64_t bands = (q.rows + kRowsAtOnce - 1) / kRowsAtOnce;
    parallel_for(bands, kRowsAtOnce * q.depth * q.columns / 2, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * kRowsAtOnce; first < end * kRowsAtOnce; first += kRowsAtOnce) {
        for (int64_t column = 0; column < q.columns; ++column)
          dot_products(q, first, std::min(kRowsAtOnce, q.rows - first), column);
      }
    });
    return true;
  }
  return false;
}

// A few rows by a large transposed matrix, as in a linear layer on a small batch. Transposing the rows and the result
// moves less than transposing that matrix, if the rows about fill whole vectors.
template <class T>
bool multiply_transposed(const Product<T>& p) {
  constexpr int64_t kLanes = kWidth<T> / 4;
  const int64_t idle = (kLanes - (p.rows % kLanes)) % kLanes;
  if (p.rows > kWidth<T> || p.columns < 2 * p.rows || p.depth < std::max<int64_t>(4 * p.rows, 128) ||
      !has_contiguous_columns(p.b, p.depth) || (p.rows > kLanes && 2 * idle > kLanes) || p.rows <= kFewVectors) {
    return false;
  }
  Scratch<T> rows(p.depth * p.rows);
  Scratch<T> result(p.columns * p.rows);
  const Matrix<T> sums =
      p.accumulate ? result.copy_of(p.c.transposed(), p.columns, p.rows, p.rows) : result.blank(p.rows);
  gemm<T>({p.b.transposed(), rows.copy_of(p.a.transposed(), p.depth, p.rows, p.rows), sums, p.columns, p.rows, p.depth,
           p.accumulate});
  copy_matrix(p.c, sums.transposed(), p.rows, p.columns);
  return true;
}

}  // namespace

template <class T>
void gemm(const Product<T>& product) {
  Product<T> p = product;
  if (p.rows == 0 || p.columns == 0 || p.depth == 0) {
    for (int64_t row = 0; row < p.rows && !p.accumulate; ++row) std::fill_n(p.c.at(row, 0), p.columns, 0);
    return;
  }
  tidy(p.a, p.rows, p.depth);
  tidy(p.b, p.depth, p.columns);
  tidy(p.c, p.rows, p.columns);
  // One column would use one lane of each pack, where one row uses all.
  if (p.columns == 1 && p.rows > 1 && p.a.row_stride == 1 && p.c.row_stride == 1)
    return gemm<T>({p.b.transposed(), p.a.transposed(), p.c.transposed(), 1, p.rows, p.depth, p.accumulate});
  if (p.columns <= kWidth<T> && p.depth <= most_depth() && p.rows <= 64 && has_contiguous_rows(p.b, p.columns) &&
      (has_contiguous_rows(p.a, p.depth) || has_contiguous_columns(p.a, p.rows))) {
    return multiply(p);
  }
  if (multiply_as_dot_products(p) || multiply_transposed(p)) return;
  const int64_t panels = (p.columns + kWidth<T> - 1) / kWidth<T>;
  // With few panels, the threads must share the rows.
  const int64_t height = part_size(p.rows, panels < 8 ? kShortBand : most_height(), 6);
  if (p.rows <= height && panels == 1 && p.depth >= 4 * kLeastLayer && p.rows * p.columns * p.depth >= 64 * kGrain)
    return multiply_in_layers(p);
  const int64_t cost = std::min(height, p.rows) * std::min(kWidth<T>, p.columns) * p.depth / 16;
  parallel_for((p.rows + height - 1) / height * panels, cost + 1, [&](int64_t begin, int64_t end) {
    Scratch<T> a_copy(height * std::min(most_depth(), p.depth));
    Scratch<T> b_copy(kWidth<T> * std::min(most_depth(), p.depth));
    while (begin < end) {
      const int64_t row = begin / panels * height;
      const int64_t first = begin % panels;
      const int64_t last = std::min(panels, first + end - begin);
      const Product<T> band{p.a.from(row, 0), p.b,     p.c.from(row, 0), std::min(height, p.rows - row),
                            p.columns,        p.depth, p.accumulate};
      multiply_band(band, first * kWidth<T>, std::min(p.columns, last * kWidth<T>), a_copy, b_copy);
      begin += last - first;
    }
  });
}

template void gemm(const Product<float>&);
template void gemm(const Product<double>&);
template void gemm(const Product<std::int32_t>&);
template void gemm(const Product<int64_t>&);

}  // namespace shunt::cpu
