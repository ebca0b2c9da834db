// Running a graph on a backend with strides.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include <shunt/graph/schedule.h>

namespace shunt {

// It makes a schedule for each set of strides that it meets, and keeps the latest few. Threads may share it.
class Executor {
 public:
  // A backend's own pass over each schedule, such as fusion.
  using Rewrite = void (*)(Schedule& schedule);

  explicit Executor(Graph graph, Rewrite rewrite = nullptr);

  // Calls go straight to the backend, whatever modes the thread is in. An output may be a view of an input or of
  // another output, and an update may be computed in its input.
  std::vector<Tensor> operator()(TensorList inputs) const;

 private:
  class Plan;
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace shunt
