// The host's end of one device's alarms.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include <shunt/backends/cuda/runtime/alarm.cuh>

namespace shunt::cuda {

// A fault is thrown from the next wait for the device, which every read of a result passes through. Threads share
// streams and tensors, so there is no telling whose results it spoiled: each thread that uses the device gets it once.
class Faults {
 public:
  // On the current device.
  Faults();

  // The pattern must live for ever.
  Alarm alarm(const char* pattern) const { return {raised_, report_, pattern}; }
  std::uint64_t count();
  // Throws the latest fault if there have been more than `seen`, and updates that.
  void throw_unseen(std::uint64_t& seen);

 private:
  int* raised_ = nullptr;
  volatile FaultReport* report_ = nullptr;
  std::mutex mutex_;
  std::uint64_t count_ = 0;
  std::string latest_;
};

// A pattern that prints as this text, and lives for ever.
const char* lasting_pattern(std::string_view text);

}  // namespace shunt::cuda
