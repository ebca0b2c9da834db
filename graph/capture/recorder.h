// The Capture layer: it adds each pure call to a graph, and gives values that have sizes and no data.
#pragma once

#include <shunt/dispatcher/registration.h>
#include <shunt/graph/graph.h>

namespace shunt::capture {

class Recorder {
 public:
  Recorder();

  // In its scope the thread's calls are recorded here.
  class Scope {
   public:
    explicit Scope(Recorder& recorder);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Recorder* outer_;
    IncludeGuard layers_{{Layer::Functionalize, Layer::Capture}};
  };

  Tensor value(Graph::Id id) const;
  Graph::Id id_of(const TensorBase& value) const;
  // Of the present value of a user's tensor.
  Graph::Id read(const Tensor& tensor) const;

  // The arguments are values.
  void record(const Operator& op, Arguments arguments, Results results);

  Graph graph;

 private:
  std::uint64_t number_;
};

[[noreturn]] void fail_escaped();

Registration register_capture();

}  // namespace shunt::capture
