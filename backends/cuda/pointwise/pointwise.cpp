#include <array>
#include <mutex>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <shunt/backends/cuda/pointwise/chain_kernel.h>
#include <shunt/backends/cuda/pointwise/compiler.h>
#include <shunt/backends/cuda/pointwise/pointwise.h>
#include <shunt/backends/cuda/runtime/recording.h>
#include <shunt/backends/cuda/runtime/work.h>

namespace shunt::cuda {
namespace {

cudaKernel_t load(const std::string& code) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, "chain"));
  return kernel;
}

// Kernels are never unloaded. Two threads may compile the same one; the first to finish wins.
cudaKernel_t find_or_compile(const ChainKernel& wanted, const Gpu& gpu) {
  static std::mutex mutex;
  static auto* const kernels = new boost::unordered_flat_map<decltype(wanted.key()), cudaKernel_t>;
  const int architecture = gpu.architecture();
  auto key = wanted.key();
  key.push_back(architecture);
  std::unique_lock lock(mutex);
  if (const auto found = kernels->find(key); found != kernels->end()) return found->second;
  lock.unlock();
  const std::string code = compile(wanted.source(), architecture);
  lock.lock();
  if (const auto found = kernels->find(key); found != kernels->end()) return found->second;
  return kernels->emplace(key, load(code)).first->second;
}

bool has_safe_divisor(const Chain& chain) {
  const Chain::Input& divisor = chain.inputs[chain.steps[0].sources.back().index];
  return !divisor.elements.storage && divisor.number.to<std::uint8_t>() != 0;
}

}  // namespace

void launch(const Chain& chain, const Work& work) {
  for (const Chain::Input& input : chain.inputs) {
    if (input.elements.storage) work.note(*input.elements.storage, Work::Use::Read);
  }
  for (const Chain::Step& step : chain.steps) {
    if (step.result.storage) work.note(*step.result.storage, Work::Use::Write);
  }
  ChainKernel kernel(chain);
  Alarm alarm = work.alarm("an integer was divided by zero");
  std::array<void*, 2> parameters{kernel.words.data(), &alarm};
  work.launch(find_or_compile(kernel, work.gpu), work.gpu.architecture(), {kernel.blocks(), ChainKernel::kThreads},
              parameters.data());
  // An in-place division computes aside, and must fail before it copies.
  if (kernel.divides && !has_safe_divisor(chain)) work.wait_for_alarms();
}

void run_pointwise(const Formula& formula, Operands operands, const Tensor& result) {
  if (result.numel() == 0) return;
  const Work work(result.device());
  if (work.queue.recording != nullptr) return work.queue.recording->add_to_chain(formula, operands, result);
  Chain chain;
  chain.add(formula, operands, result);
  launch(chain, work);
}

const Formula& formula_of(const Operator& op, std::string_view element) {
  return Formula::of(join(op.schema().arguments, ", ", [](const Parameter& operand) { return "V " + operand.name; }),
                     element);
}

PointwiseFill make_pointwise(const Operator& op, std::string_view element) {
  return [&formula = formula_of(op, element)](Operands operands, const Tensor& result) {
    run_pointwise(formula, operands, result);
  };
}

}  // namespace shunt::cuda
