// Convolutions through cuDNN, with the first deterministic algorithm that its heuristic names.
#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include <cudnn.h>

#include <shunt/backends/cuda/kernels/convolution.h>
#include <shunt/backends/cuda/kernels/copies.h>
#include <shunt/backends/cuda/kernels/plan_cache.h>
#include <shunt/backends/cuda/kernels/products.h>

namespace shunt::cuda {
namespace {

using Unknown = ConvolutionProblem::Unknown;

constexpr std::size_t kMostWorkspace = std::size_t{1} << 30;

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) fail("cuDNN failed: {}", cudnnGetErrorString(status));
}

// Owns one of cuDNN's objects.
template <class Handle, cudnnStatus_t (*kCreate)(Handle*), cudnnStatus_t (*kDestroy)(Handle)>
class Owned {
 public:
  Owned() { check(kCreate(&handle_)); }
  ~Owned() { kDestroy(handle_); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  operator Handle() const { return handle_; }

 private:
  Handle handle_ = nullptr;
};

using Library = Owned<cudnnHandle_t, cudnnCreate, cudnnDestroy>;
using TensorDescriptor = Owned<cudnnTensorDescriptor_t, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>;

// A handle holds a stream, so each thread has its own.
cudnnHandle_t handle_for(const Gpu& gpu) { return plan_for<Library>({gpu.device.index()}); }

cudnnDataType_t data_type(ScalarType dtype) {
  if (is_half(dtype)) return dtype == kHalf ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
  return dtype == kFloat ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

// cuDNN convolves over two dimensions or three, so a single one gets `filler` before it.
std::vector<int> widened(IntArrayRef numbers, std::size_t leading, int filler) {
  std::vector<int> all(numbers.begin(), numbers.end());
  if (all.size() == leading + 1) all.insert(all.end() - 1, filler);
  return all;
}

struct Plan {
  Plan(cudnnHandle_t handle, const ConvolutionProblem& problem, bool tf32) {
    const ScalarType dtype = problem.input.dtype();
    const auto& [stride, padding, dilation, groups] = problem.convolution;
    const auto rank = static_cast<int>(std::max<int64_t>(problem.input.dim(), 4));
    check(cudnnSetTensorNdDescriptorEx(input, CUDNN_TENSOR_NCHW, data_type(dtype), rank,
                                       widened(problem.input.sizes(), 2, 1).data()));
    check(cudnnSetTensorNdDescriptorEx(output, CUDNN_TENSOR_NCHW, data_type(dtype), rank,
                                       widened(problem.output.sizes(), 2, 1).data()));
    check(cudnnSetFilterNdDescriptor(weight, data_type(dtype), CUDNN_TENSOR_NCHW, rank,
                                     widened(problem.weight.sizes(), 2, 1).data()));
    check(cudnnSetConvolutionNdDescriptor(convolution, rank - 2, widened(padding, 0, 0).data(),
                                          widened(stride, 0, 1).data(), widened(dilation, 0, 1).data(),
                                          CUDNN_CROSS_CORRELATION,
                                          dtype == kDouble ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT));
    check(cudnnSetConvolutionGroupCount(convolution, static_cast<int>(groups)));
    // cuDNN's default would take TF32.
    exact = dtype == kFloat && !tf32;
    check(cudnnSetConvolutionMathType(
        convolution, exact ? CUDNN_FMA_MATH : (is_half(dtype) ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH)));
    switch (problem.unknown) {
      case Unknown::Output:
        choose(handle, input, weight, output, cudnnGetConvolutionForwardAlgorithm_v7,
               cudnnGetConvolutionForwardWorkspaceSize);
        break;
      case Unknown::Input:
        choose(handle, weight, output, input, cudnnGetConvolutionBackwardDataAlgorithm_v7,
               cudnnGetConvolutionBackwardDataWorkspaceSize);
        break;
      case Unknown::Weight:
        choose(handle, input, output, weight, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
               cudnnGetConvolutionBackwardFilterWorkspaceSize);
    }
  }

  template <class A, class B, class C, class Candidate, class Size>
  void choose(cudnnHandle_t handle, const auto& first, const auto& second, const auto& unknown,
              cudnnStatus_t (*list)(cudnnHandle_t, A, B, cudnnConvolutionDescriptor_t, C, int, int*, Candidate*),
              Size size_of) {
    std::array<Candidate, 16> candidates{};
    int count = 0;
    if (list(handle, first, second, convolution, unknown, candidates.size(), &count, candidates.data()) !=
        CUDNN_STATUS_SUCCESS)
      return;
    std::stable_partition(candidates.begin(), candidates.begin() + count,
                          [](const Candidate& candidate) { return candidate.determinism == CUDNN_DETERMINISTIC; });
    for (const Candidate& candidate : std::span(candidates).first(count)) {
      if (candidate.status != CUDNN_STATUS_SUCCESS) continue;
      if (!exact) check(cudnnSetConvolutionMathType(convolution, candidate.mathType));
      if (size_of(handle, first, second, convolution, unknown, candidate.algo, &workspace) != CUDNN_STATUS_SUCCESS ||
          workspace > kMostWorkspace)
        continue;
      algorithm = candidate.algo;
      return;
    }
  }

  TensorDescriptor input;
  TensorDescriptor output;
  Owned<cudnnFilterDescriptor_t, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor> weight;
  Owned<cudnnConvolutionDescriptor_t, cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor> convolution;
  bool exact;
  std::optional<int> algorithm;
  std::size_t workspace = 0;
};

PlanKey key_of(const Gpu& gpu, const ConvolutionProblem& problem, bool tf32) {
  const auto& [stride, padding, dilation, groups] = problem.convolution;
  PlanKey key{gpu.device.index(), static_cast<int64_t>(problem.unknown), static_cast<int64_t>(problem.input.dtype()),
              tf32, groups};
  for (const IntArrayRef numbers : {problem.input.sizes(), problem.weight.sizes(), stride, padding, dilation})
    key.insert(key.end(), numbers.begin(), numbers.end());
  return key;
}

// With `adds`, a weight's gradient is added to what is there.
bool run(Work& work, const ConvolutionProblem& problem, bool adds) {
  cudnnHandle_t handle = handle_for(work.gpu);
  const bool tf32 = is_tf32_allowed();
  const Plan& plan = plan_for<Plan>(key_of(work.gpu, problem, tf32), handle, problem, tf32);
  if (!plan.algorithm) return false;
  alignas(double) std::array<std::array<std::byte, sizeof(double)>, 2> factors{};
  Scalar(1).store(factors[1].data(), problem.input.dtype() == kDouble ? kDouble : kFloat);
  const void* one = factors[1].data();
  const void* zero = factors[0].data();
  void* room = work.target(work.scratch(static_cast<int64_t>(plan.workspace), kByte));
  // Some of its kernels need aligned data.
  const auto read = [&](const Tensor& tensor) {
    const bool aligned = reinterpret_cast<std::uintptr_t>(tensor.raw_data()) % 16 == 0;
    return work.source(aligned ? tensor : work.copy_of(tensor, tensor.dtype()));
  };
  const void* input = problem.unknown == Unknown::Input ? nullptr : read(problem.input);
  const void* weight = problem.unknown == Unknown::Weight ? nullptr : read(problem.weight);
  const void* output = problem.unknown == Unknown::Output ? nullptr : read(problem.output);
  check(cudnnSetStream(handle, work.stream()));
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  if (problem.unknown == Unknown::Output) {
    status = cudnnConvolutionForward(handle, one, plan.input, input, plan.weight, weight, plan.convolution,
                                     static_cast<cudnnConvolutionFwdAlgo_t>(*plan.algorithm), room, plan.workspace,
                                     zero, plan.output, work.target(problem.output));
  } else if (problem.unknown == Unknown::Input) {
    status = cudnnConvolutionBackwardData(handle, one, plan.weight, weight, plan.output, output, plan.convolution,
                                          static_cast<cudnnConvolutionBwdDataAlgo_t>(*plan.algorithm), room,
                                          plan.workspace, zero, plan.input, work.target(problem.input));
  } else {
    status =
        cudnnConvolutionBackwardFilter(handle, one, plan.input, input, plan.output, output, plan.convolution,
                                       static_cast<cudnnConvolutionBwdFilterAlgo_t>(*plan.algorithm), room,
                                       plan.workspace, adds ? one : zero, plan.weight, work.target(problem.weight));
  }
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  check(status);
  return true;
}

Tensor samples_of(const Tensor& tensor, int64_t first, int64_t most) {
  Dims sizes = tensor.sizes();
  sizes[0] = std::min(most, tensor.size(0) - first);
  return rearranged(tensor, sizes, tensor.strides(), first * (tensor.numel() / tensor.size(0)));
}

}  // namespace

bool convolve_in_cudnn(Work& work, const ConvolutionProblem& problem) {
  // Its tensors have fewer than 2^31 elements, so a larger batch goes in parts.
  const int64_t batch = problem.input.size(0);
  const int64_t most = INT32_MAX / (std::max(problem.input.numel(), problem.output.numel()) / batch);
  if (!problem.input.is_floating_point() || problem.input.dim() > 5 || most == 0 || problem.weight.numel() > INT32_MAX)
    return false;
  for (int64_t first = 0; first < batch; first += most) {
    ConvolutionProblem part = problem;
    part.input = samples_of(problem.input, first, most);
    part.output = samples_of(problem.output, first, most);
    if (!run(work, part, first > 0)) return false;
  }
  return true;
}

}  // namespace shunt::cuda
