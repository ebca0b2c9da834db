// Where the time goes, by operator.
#pragma once

#include <memory>
#include <string>

#include <shunt/dispatcher/registration.h>

namespace shunt {

// It times the calls that reach a backend from the thread that made it, for as long as it lives. It waits for the
// device after each, so that an asynchronous backend's time goes to the right operator.
class Profiler {
 public:
  Profiler();

  // For each operator its calls, its whole time, and its own without the calls that it made. The dearest is first.
  std::string table() const;
  // In the Trace Event format, which Perfetto opens. It has the first million calls.
  std::string trace() const;

 private:
  class Log;

  std::shared_ptr<Log> log_;
  UserLayer layer_;
  Registration timing_;
  IncludeGuard on_{layer_};
};

}  // namespace shunt
