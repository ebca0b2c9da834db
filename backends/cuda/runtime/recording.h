// A CUDA graph, while it is recorded and afterwards.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <shunt/backends/cuda/pointwise/chain.h>
#include <shunt/backends/cuda/runtime/gpu.h>
#include <shunt/ops/core/random.h>

namespace shunt::cuda {

// It has a stream of its own, whose arena keeps every block that the recorded work allocates.
class Recording {
 public:
  Recording(Gpu& gpu, const std::function<void()>& function);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  void replay();
  std::size_t size() const { return size_; }

  // The rest is for kernels, while it is recorded.

  void note_use(Storage& storage, bool writes);
  // Holds a pointwise operator back, so that the next ones may join it.
  void add_to_chain(const Formula& formula, Operands operands, const Tensor& result);
  void issue_chain();
  // Runs work now, outside the graph, and gives what it made.
  Tensor made_now(const std::function<Tensor()>& make) const;
  // Where each replay puts a fresh position of the random stream.
  const RandomPosition* add_draw();

 private:
  static constexpr int64_t kMostDraws = 4096;

  // A storage from outside the graph.
  struct Held {
    Ref<Storage> storage;
    bool written = false;
  };

  std::shared_ptr<Queue> queue_;
  Chain chain_;
  std::unordered_map<const Storage*, Held> held_;
  Tensor draw_table_;
  std::vector<RandomPosition> draws_;
  cudaGraphExec_t executable_ = nullptr;
  std::size_t size_ = 0;

  std::mutex replaying_;
  std::shared_ptr<Queue> replayed_on_;  // Last.
};

}  // namespace shunt::cuda
