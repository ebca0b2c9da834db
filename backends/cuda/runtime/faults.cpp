#include <set>
#include <utility>

#include <shunt/backends/cuda/runtime/faults.h>
#include <shunt/backends/cuda/runtime/status.h>
#include <shunt/dispatcher/base/error.h>

namespace shunt::cuda {
namespace {

void lower(int* raised) {
  check(cudaMemsetAsync(raised, 0, sizeof(int), cudaStreamPerThread));
  check(cudaStreamSynchronize(cudaStreamPerThread));
}

}  // namespace

Faults::Faults() {
  void* memory = nullptr;
  check(cudaMalloc(&memory, sizeof(int)));
  lower(raised_ = static_cast<int*>(memory));
  check(cudaHostAlloc(&memory, sizeof(FaultReport), cudaHostAllocMapped | cudaHostAllocPortable));
  report_ = new (memory) FaultReport{};
}

std::uint64_t Faults::count() {
  const std::scoped_lock lock(mutex_);
  return count_;
}

void Faults::throw_unseen(std::uint64_t& seen) {
  const std::scoped_lock lock(mutex_);
  if (const char* pattern = report_->pattern) {
    latest_ = format(pattern, long{report_->first}, long{report_->second}, long{report_->third});
    ++count_;
    report_->pattern = nullptr;
    lower(raised_);
  }
  if (std::exchange(seen, count_) != count_) fail("{} (found on cuda, by this call or an earlier one)", latest_);
}

const char* lasting_pattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) pattern.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  static std::mutex mutex;
  static auto* const patterns = new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  return patterns->insert(std::move(pattern)).first->c_str();
}

}  // namespace shunt::cuda
