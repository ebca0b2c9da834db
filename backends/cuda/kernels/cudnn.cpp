// Convolutions through cuDNN's graphs, with the first engine that its heuristic names which repeats exactly and
// keeps the precision.
#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <cudnn.h>

#include <shunt/backends/cuda/kernels/convolution.h>
#include <shunt/backends/cuda/kernels/copies.h>
#include <shunt/backends/cuda/kernels/plan_cache.h>
#include <shunt/backends/cuda/kernels/products.h>

namespace shunt::cuda {
namespace {

using Unknown = ConvolutionProblem::Unknown;

constexpr int64_t kMostWorkspace = int64_t{1} << 30;
constexpr int64_t kAlignment = 16;
// Of the input, the weight and the output.
constexpr std::array<int64_t, 3> kIds{1, 2, 3};

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) fail("cuDNN failed: {}", cudnnGetErrorString(status));
}

struct Library {
  Library() { check(cudnnCreate(&handle)); }
  ~Library() { cudnnDestroy(handle); }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  cudnnHandle_t handle = nullptr;
};

class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t kind) {
    cudnnBackendDescriptor_t made = nullptr;
    check(cudnnBackendCreateDescriptor(kind, &made));
    handle_.reset(made, cudnnBackendDestroyDescriptor);
  }
  cudnnBackendDescriptor_t get() const { return handle_.get(); }

  Descriptor& set(Name name, Type type, const void* values, int64_t count = 1) {
    check(cudnnBackendSetAttribute(get(), name, type, count, values));
    return *this;
  }
  Descriptor& set(Name name, IntArrayRef values) {
    return set(name, CUDNN_TYPE_INT64, values.data(), std::ssize(values));
  }
  Descriptor& set(Name name, const Descriptor& part) {
    cudnnBackendDescriptor_t handle = part.get();
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<const void*>(&handle));
  }
  bool try_finalize() const { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }
  Descriptor finalized() const {
    check(cudnnBackendFinalize(get()));
    return *this;
  }

  // Gives how many there are, up to `most`.
  int64_t read(Name name, Type type, void* values, int64_t most = 1) const {
    int64_t count = 0;
    check(cudnnBackendGetAttribute(get(), name, type, most, &count, values));
    return count;
  }
  std::vector<Descriptor> parts(Name name, cudnnBackendDescriptorType_t kind, int64_t most) const {
    std::vector<Descriptor> parts;
    std::vector<cudnnBackendDescriptor_t> handles(most);
    for (auto& handle : handles) handle = parts.emplace_back(kind).get();
    const int64_t count = read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<void*>(handles.data()), most);
    parts.erase(parts.begin() + std::min(count, most), parts.end());
    return parts;
  }

 private:
  std::shared_ptr<void> handle_;
};

cudnnDataType_t data_type(ScalarType dtype) {
  if (is_half(dtype)) return dtype == kHalf ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
  return dtype == kFloat ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

// cuDNN convolves over two dimensions or three, so a single one gets `filler` before it.
Dims widened(Dims numbers, std::size_t leading, int64_t filler) {
  if (numbers.size() == leading + 1) numbers.insert(leading, filler);
  return numbers;
}

Descriptor describe(const Tensor& tensor, int64_t id) {
  const Geometry geometry = Geometry::contiguous(widened(tensor.sizes(), 2, 1));
  const cudnnDataType_t type = data_type(tensor.dtype());
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, geometry.sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, geometry.strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kAlignment)
      .finalized();
}

Descriptor describe(const Convolution& convolution, ScalarType dtype) {
  const cudnnDataType_t sums = data_type(dtype == kDouble ? kDouble : kFloat);
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  const Dims padding = widened(convolution.padding, 0, 0);
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &sums)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, std::ssize(padding))
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, padding)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, widened(convolution.dilation, 0, 1))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, widened(convolution.stride, 0, 1))
      .finalized();
}

// What cuDNN calls an operation and its parts, for each unknown.
struct Names {
  cudnnBackendDescriptorType_t operation;
  std::array<Descriptor::Name, 3> tensors;
  Descriptor::Name convolution;
  std::array<Descriptor::Name, 2> factors;
};
constexpr std::array<Names, 3> kNames{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA}},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA}},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA}},
}};

// With `exact`, the tensor cores are out, since they would round float32 to TF32.
bool is_acceptable(const Descriptor& choice, bool exact) {
  std::array<cudnnBackendNumericalNote_t, 32> notes{};
  const int64_t count = choice.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
                            .at(0)
                            .read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.data(),
                                  CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  return std::ranges::none_of(std::span(notes).first(count), [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC || note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (exact && note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  });
}

// With `adds`, the result is added to what is there.
struct Plan {
  Plan(cudnnHandle_t handle, const ConvolutionProblem& problem, bool adds, bool exact) {
    const ScalarType dtype = problem.input.dtype();
    const Names& names = kNames[static_cast<std::size_t>(problem.unknown)];
    const std::array tensors{describe(problem.input, kIds[0]), describe(problem.weight, kIds[1]),
                             describe(problem.output, kIds[2])};
    const Descriptor convolution = describe(problem.convolution, dtype);
    Descriptor operation(names.operation);
    for (std::size_t i = 0; i < tensors.size(); ++i) operation.set(names.tensors[i], tensors[i]);
    for (std::size_t i = 0; i < names.factors.size(); ++i) {
      alignas(double) std::array<std::byte, sizeof(double)> factor{};
      Scalar(i == 0 || adds).store(factor.data(), dtype == kDouble ? kDouble : kFloat);
      operation.set(names.factors[i], dtype == kDouble ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT, factor.data());
    }
    if (!operation.set(names.convolution, convolution).try_finalize()) return;
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
    if (!graph.set(kGraphHandle, CUDNN_TYPE_HANDLE, static_cast<const void*>(&handle)).try_finalize()) return;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_INSTANT, CUDNN_HEUR_MODE_FALLBACK}) {
      Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
          .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode);
      if (!heuristic.try_finalize()) continue;
      const int64_t count = heuristic.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, nullptr, 0);
      for (const Descriptor& choice :
           heuristic.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count)) {
        if (is_acceptable(choice, exact) && try_engine(handle, choice)) return;
      }
    }
  }

  bool try_engine(cudnnHandle_t handle, const Descriptor& choice) {
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(kPlanHandle, CUDNN_TYPE_HANDLE, static_cast<const void*>(&handle));
    if (!plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, choice).try_finalize()) return false;
    plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &workspace);
    if (workspace <= kMostWorkspace) execution = plan;
    return execution.has_value();
  }

  // Deprecated, but early versions of cuDNN 9 need them.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  static constexpr Descriptor::Name kGraphHandle = CUDNN_ATTR_OPERATIONGRAPH_HANDLE;
  static constexpr Descriptor::Name kPlanHandle = CUDNN_ATTR_EXECUTION_PLAN_HANDLE;
#pragma GCC diagnostic pop

  std::optional<Descriptor> execution;
  int64_t workspace = 0;
};

bool run(Work& work, const ConvolutionProblem& problem, bool adds) {
  // A handle holds a stream, so each thread has its own.
  cudnnHandle_t handle = plan_for<Library>({work.gpu.device.index()}).handle;
  const auto& [unknown, input, weight, output, convolution] = problem;
  const bool exact = input.dtype() == kFloat && !is_tf32_allowed();
  PlanKey key{work.gpu.device.index(), static_cast<int64_t>(unknown), static_cast<int64_t>(input.dtype()), adds, exact};
  for (const IntArrayRef numbers :
       {input.sizes(), weight.sizes(), convolution.stride, convolution.padding, convolution.dilation})
    key.insert(key.end(), numbers.begin(), numbers.end());
  const Plan& plan = plan_for<Plan>(key, handle, problem, adds, exact);
  if (!plan.execution) return false;

  const auto address = [&](const Tensor& tensor, Unknown role) -> const void* {
    if (role == unknown) return work.target(tensor);
    const bool aligned = reinterpret_cast<std::uintptr_t>(tensor.raw_data()) % kAlignment == 0;
    return work.source(aligned ? tensor : work.copy_of(tensor, tensor.dtype()));
  };
  const std::array addresses{address(input, Unknown::Input), address(weight, Unknown::Weight),
                             address(output, Unknown::Output)};
  void* room = work.target(work.scratch(plan.workspace, kByte));
  const Descriptor arguments =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, kIds)
          .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, static_cast<const void*>(addresses.data()),
               3)
          .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, static_cast<const void*>(&room))
          .finalized();
  check(cudnnSetStream(handle, work.stream()));
  check(cudnnBackendExecute(handle, plan.execution->get(), arguments.get()));
  return true;
}

Tensor samples_of(const Tensor& tensor, int64_t first, int64_t most) {
  Dims sizes = tensor.sizes();
  sizes[0] = std::min(most, tensor.size(0) - first);
  return rearranged(tensor, sizes, tensor.strides(), first * (tensor.numel() / tensor.size(0)));
}

}  // namespace

bool convolve_in_cudnn(Work& work, const ConvolutionProblem& problem) {
  // Its tensors have fewer than 2^31 elements, so a larger batch goes in parts, each of which must be aligned.
  const int64_t batch = problem.input.size(0);
  int64_t most = INT32_MAX / (std::max(problem.input.numel(), problem.output.numel()) / batch);
  const auto is_aligned = [&](const Tensor& tensor) { return most * tensor.nbytes() / batch % kAlignment == 0; };
  while (most < batch && !(is_aligned(problem.input) && is_aligned(problem.output))) --most;
  if (!problem.input.is_floating_point() || problem.input.dim() > 5 || most == 0 || problem.weight.numel() > INT32_MAX)
    return false;
  for (int64_t first = 0; first < batch; first += most) {
    ConvolutionProblem part = problem;
    part.input = samples_of(problem.input, first, most);
    part.output = samples_of(problem.output, first, most);
    if (!run(work, part, first > 0 && problem.unknown == Unknown::Weight)) return false;
  }
  return true;
}

}  // namespace shunt::cuda
