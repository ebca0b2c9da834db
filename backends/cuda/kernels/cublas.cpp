// Matrix products through cuBLASLt. Its matrices are column-major, so it is given the transposed product.
#include <array>
#include <atomic>
#include <mutex>

#include <cublasLt.h>

#include <shunt/backends/cuda/cuda.h>
#include <shunt/backends/cuda/kernels/copies.h>
#include <shunt/backends/cuda/kernels/plan_cache.h>
#include <shunt/backends/cuda/kernels/products.h>

namespace shunt::cuda {
namespace {

constexpr std::uint64_t kMostWorkspace = 16 << 20;

constinit std::atomic<bool> tf32_allowed = false;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuBLAS failed: {}", cublasLtGetStatusString(status));
}

// For the current device. Threads may share it.
cublasLtHandle_t handle_for(const Gpu& gpu) {
  static std::mutex mutex;
  static std::array<cublasLtHandle_t, 256> handles{};
  const std::scoped_lock lock(mutex);
  cublasLtHandle_t& handle = handles[gpu.device.index()];
  if (handle == nullptr) check(cublasLtCreate(&handle));
  return handle;
}

cudaDataType_t data_type(ScalarType dtype) {
  if (is_half(dtype)) return dtype == kHalf ? CUDA_R_16F : CUDA_R_16BF;
  return dtype == kFloat ? CUDA_R_32F : CUDA_R_64F;
}

// A row-major matrix is, as it lies, the column-major transpose that is wanted. A column-major one is `transposed`.
struct Matrix {
  Matrix(Work& work, Tensor tensor) {
    const auto runs_along = [&](int64_t dim, int64_t other) {
      return (tensor.size(dim) == 1 || tensor.stride(dim) == 1) &&
             (tensor.size(other) == 1 || tensor.stride(other) >= tensor.size(dim));
    };
    if (!runs_along(-1, -2) && !runs_along(-2, -1)) tensor = work.copy_of(tensor, tensor.dtype());
    transposed = !runs_along(-1, -2);
    rows = tensor.size(transposed ? -2 : -1);
    columns = tensor.size(transposed ? -1 : -2);
    leading = columns == 1 ? rows : tensor.stride(transposed ? -1 : -2);
    batch_stride = tensor.dim() == 3 ? tensor.stride(0) : 0;
    data = work.source(tensor);
    const auto steps = static_cast<std::uintptr_t>((leading | batch_stride) * tensor.element_size());
    alignment = 1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | steps | 256U);
  }

  bool transposed;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int64_t batch_stride;
  const void* data;
  std::uint32_t alignment;
};

struct Problem {
  PlanKey key() const {
    PlanKey key{gpu.device.index(), static_cast<int64_t>(dtype), batch, with_bias, tf32};
    for (const Matrix& matrix : matrices) {
      key.insert(key.end(), {matrix.transposed, matrix.rows, matrix.columns, matrix.leading, matrix.batch_stride,
                             matrix.alignment});
    }
    return key;
  }

  const Gpu& gpu;
  std::array<Matrix, 3> matrices;  // The right one, the left one and the result.
  ScalarType dtype;
  std::int32_t batch;
  bool with_bias;
  bool tf32;
};

struct Plan {
  explicit Plan(const Problem& problem) : handle(handle_for(problem.gpu)) {
    const bool in_double = problem.dtype == kDouble;
    const auto in_float = problem.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    check(cublasLtMatmulDescInit(&operation, in_double ? CUBLAS_COMPUTE_64F : in_float,
                                 in_double ? CUDA_R_64F : CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, problem.matrices[0].transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, problem.matrices[1].transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (problem.with_bias) set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      const Matrix& matrix = problem.matrices[i];
      check(
          cublasLtMatrixLayoutInit(&layouts[i], data_type(problem.dtype), matrix.rows, matrix.columns, matrix.leading));
      if (problem.batch == 1) continue;
      check(cublasLtMatrixLayoutSetAttribute(&layouts[i], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &problem.batch,
                                             sizeof(problem.batch)));
      check(cublasLtMatrixLayoutSetAttribute(&layouts[i], CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &matrix.batch_stride, sizeof(int64_t)));
    }
    choose(problem);
  }

  void set(cublasLtMatmulDescAttributes_t attribute, auto value) {
    check(cublasLtMatmulDescSetAttribute(&operation, attribute, static_cast<const void*>(&value), sizeof(value)));
  }

  void choose(const Problem& problem) {
    cublasLtMatmulPreferenceOpaque_t preference;
    check(cublasLtMatmulPreferenceInit(&preference));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof(value)));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace);
    // Partial sums are not rounded to a half type.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.matrices[0].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.matrices[1].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem.matrices[2].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem.matrices[2].alignment);
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle, &operation, &layouts[0], &layouts[1], &layouts[2], &layouts[2], &preference, 1, &choice, &choices);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
  }

  cublasLtHandle_t handle;
  cublasLtMatmulDescOpaque_t operation{};
  std::array<cublasLtMatrixLayoutOpaque_t, 3> layouts{};
  cublasLtMatmulHeuristicResult_t choice{};
  int choices = 0;
};

// A row that every row of the product gets, which cuBLAS adds as it stores.
bool is_bias(const Product& product) {
  const Tensor& addend = product.addend;
  return addend.dim() == 2 && product.beta.equals(1) && addend.stride(0) == 0 && addend.stride(1) == 1 &&
         reinterpret_cast<std::uintptr_t>(addend.raw_data()) % 16 == 0;
}

bool run(Work& work, const Product& product, bool with_bias) {
  const ScalarType dtype = product.result.dtype();
  const Problem problem{work.gpu,  {{{work, product.right}, {work, product.left}, {work, product.result}}},
                        dtype,     static_cast<std::int32_t>(product.batch()),
                        with_bias, dtype == kFloat && is_tf32_allowed()};
  Plan& plan = plan_for<Plan>(problem.key(), problem);
  if (plan.choices == 0) return false;
  const bool adds = product.addend.defined() && !with_bias;
  if (with_bias) plan.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, work.source(product.addend));
  if (adds) copy_elements(product.result, product.addend);
  alignas(double) std::array<std::array<std::byte, sizeof(double)>, 2> factors{};
  product.alpha.store(factors[0].data(), dtype == kDouble ? kDouble : kFloat);
  (adds ? product.beta : 0).store(factors[1].data(), dtype == kDouble ? kDouble : kFloat);
  const std::size_t room = plan.choice.workspaceSize;
  void* workspace = room > 0 ? work.target(work.scratch(static_cast<int64_t>(room), kByte)) : nullptr;
  void* result = work.target(product.result);
  auto& [right, left, stored] = plan.layouts;
  check(cublasLtMatmul(plan.handle, &plan.operation, factors[0].data(), problem.matrices[0].data, &right,
                       problem.matrices[1].data, &left, factors[1].data(), result, &stored, result, &stored,
                       &plan.choice.algo, workspace, room, work.stream()));
  return true;
}

}  // namespace

void allow_tf32(bool allowed) { tf32_allowed = allowed; }

bool is_tf32_allowed() { return tf32_allowed; }

bool multiply_in_cublas(Work& work, const Product& product) {
  if (std::max({product.batch(), product.left.size(-2), product.left.size(-1), product.right.size(-1)}) > INT32_MAX)
    return false;
  return (is_bias(product) && run(work, product, true)) || run(work, product, false);
}

}  // namespace shunt::cuda
