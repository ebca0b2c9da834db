// The backward graphs of a trace. There is one for each choice of results that get gradients and inputs that want
// them, since zeros in the place of a missing gradient would run derivatives, and meet infinities, that eager does not.
#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <shunt/graph/capture/tracer.h>
#include <shunt/graph/compiler.h>

namespace shunt::capture {

// What a call leaves in eager autograd. Its edges are those of `Derivatives::inputs`.
class CompiledNode : public autograd::Node {
 public:
  // Takes the forward graph's outputs for `Derivatives::saved`, once the call has made all its writes.
  virtual void save(std::span<Tensor> saved) = 0;
};

class Derivatives : public std::enable_shared_from_this<Derivatives> {
 public:
  // The function has run, and its results have been read. It traces backward from all of `outputs`.
  Derivatives(std::shared_ptr<Tracer> tracer, std::vector<Tensor> outputs);

  Ref<CompiledNode> make_node() const;
  // For when there will be no more calls. A held tensor's history may be a node that keeps this alive.
  void release_held();
  // For all the outputs and inputs. It takes what it needs of the saved tensors, and then the outputs' gradients.
  const Graph* whole_graph() const;

  std::vector<std::size_t> inputs;  // Those of the tracer that need gradients.
  std::vector<Graph::Id> saved;
  // The cause may pass, as a lack of memory does, so the function is then traced again.
  mutable std::atomic<bool> has_failed = false;

 private:
  class Node;

  // A letter for each output and then each input: 1 if it takes part.
  using Choice = std::string;

  struct Pass {
    std::exception_ptr error;
    std::vector<Graph::Id> cotangents;
    std::vector<Graph::Id> gradients;
    std::vector<std::size_t> receivers;         // Of those, among `inputs`.
    std::pair<std::size_t, std::size_t> nodes;  // The range that it recorded.
    int64_t draws = 0;

    Graph graph;
    std::vector<std::size_t> reads;  // Among `saved`.
    Executable run;
  };

  Pass& traced(const Choice& choice) const;
  const Pass& compiled(const Choice& choice) const;
  void cut_out(Pass& pass) const;
  std::vector<Graph::Id> forward_tensors_of(const Pass& pass, bool also_unused) const;

  std::shared_ptr<Tracer> tracer_;
  std::vector<Tensor> outputs_;
  std::vector<bool> feeds_another_;  // For each output, whether another was computed from it.
  Graph::Id forward_end_;
  mutable std::mutex mutex_;
  mutable std::map<Choice, Pass> passes_;
};

}  // namespace shunt::capture
