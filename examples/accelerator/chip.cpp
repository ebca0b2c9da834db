#include "chip.h"

#include <future>
#include <memory>
#include <utility>

namespace sim {

Handle Chip::allocate(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  if (bytes > kCapacity - used_) return 0;
  used_ += bytes;
  const Handle block = ++last_;
  lock.unlock();
  submit([=](Memory& memory) { memory[block].resize(bytes); });
  return block;
}

void Chip::free(Handle block, std::size_t bytes) {
  submit([=](Memory& memory) { memory.erase(block); });
  const std::scoped_lock lock(mutex_);
  used_ -= bytes;
}

void Chip::submit(Command command) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(command));
  changed_.notify_one();
}

void Chip::wait() {
  const auto reached = std::make_shared<std::promise<void>>();
  const std::future<void> done = reached->get_future();
  submit([reached](Memory& /*memory*/) { reached->set_value(); });
  done.wait();
}

void Chip::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !queue_.empty(); })) {
    const std::deque<Command> commands = std::exchange(queue_, {});
    lock.unlock();
    for (const Command& command : commands) command(memory_);
    lock.lock();
  }
}

}  // namespace sim
