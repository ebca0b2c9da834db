// A simulated accelerator, as its driver shows it. It knows nothing of shunt. The host cannot address its memory, and
// commands run later, in order, on a thread of the chip's own.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

namespace sim {

using Handle = std::uintptr_t;

class Chip {
 public:
  // Only a command can reach it.
  using Memory = std::unordered_map<Handle, std::vector<std::byte>>;
  using Command = std::function<void(Memory&)>;

  static constexpr std::size_t kCapacity = std::size_t{1} << 30;

  // 0 if the chip is full.
  Handle allocate(std::size_t bytes);
  // The commands that are queued can still use it.
  void free(Handle block, std::size_t bytes);

  void submit(Command command);
  // For all that was submitted before.
  void wait();

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Command> queue_;
  std::size_t used_ = 0;
  Handle last_ = 0;
  Memory memory_;
  std::jthread worker_{[this](const std::stop_token& stop) { work(stop); }};
};

}  // namespace sim
