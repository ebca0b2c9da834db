// The StandIn layer, which sees a traced function's calls first. It finds the real tensors that the function holds,
// preserves reshapes, and notes what the graph alone does not tell.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include <shunt/graph/capture/inputs.h>
#include <shunt/graph/capture/layout_tape.h>
#include <shunt/graph/capture/recorder.h>
#include <shunt/ops/autograd/node.h>
#include <shunt/ops/autograd/stand_ins.h>

namespace shunt::capture {

class Tracer final : public autograd::StandIns {
 public:
  enum class Phase : std::uint8_t {
    Forward,
    Backward,  // Nothing is preserved or put on the tape.
    Closed,    // Further real tensors, such as the tables that a composite makes, are constants.
    Lowering,  // The same, and composites fall apart.
  };

  // One for each input, and then for each constant.
  struct Twin {
    Tensor tensor;
    Tensor original;  // The same window with the history that it began with.
    std::uint32_t epoch = 0;
    std::optional<std::size_t> gradient;  // The input that was its `grad()`, if that was ever looked at.
  };

  // An input of the graph: an input's elements or, for `Places`, its whole storage.
  struct Feed {
    std::size_t input;
    Tensor window;
    Graph::Id id;
  };

  // A call that is a view for some strides and a copy for others.
  struct Preserved {
    const Operator* op;
    Values arguments;
    Tensor result;
    const void* history;
    bool records_gradients;
    std::uint32_t source_version;
    int length;  // Of the chain of such calls that ends in this one.
  };

  // An in-place view operator on an input.
  struct Edit {
    std::size_t input;
    const Operator* op;
    Values arguments;
    bool records_gradients;
  };

  // In its scope the thread's calls are traced, in the modes in which the tracer was made.
  class Scope {
   public:
    explicit Scope(Tracer& tracer);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    DeferredDrawsGuard random;

   private:
    StandIns* outer_;
    LocalKeysGuard keys_;
    Recorder::Scope recording_;
  };

  explicit Tracer(Exactness exactness);

  // Gives the number of the new input.
  std::size_t add(const Tensor& real, Input::From from, std::size_t index = 0);
  std::optional<std::size_t> input_of(const Tensor& twin) const;
  const Feed* feed_of(const Storage* storage) const;
  const Preserved* preserved_as(const Storage* storage) const;
  // Lets go of the arguments.
  void close();
  // And of what the function holds.
  void release_held();

  const Tensor& of(const Tensor& tensor) override;
  const Tensor& with_gradient(const Tensor& tensor) override;
  void before_backward(std::span<const autograd::Edge> roots, std::span<const autograd::Edge> wanted) override;
  void run(Call call, Arguments arguments, Results results);

  Phase phase = Phase::Forward;
  Recorder recorder;
  Inputs inputs;
  std::vector<Tensor> reals;
  std::deque<Twin> twins;
  std::vector<Feed> feeds;
  std::deque<Preserved> preserved;
  std::vector<Edit> edits;
  std::vector<Tensor> made;  // By the function's own calls, in order.
  LayoutTape tape;

 private:
  Tensor make_dense(std::size_t input);
  int chain_length(const Tensor& tensor) const;
  bool preserves(const Operator& op, Arguments arguments) const;
  Tensor preserve(const Operator& op, Arguments arguments);
  void note_view(const Operator& op, Arguments given, Arguments own);

  LocalKeys keys_ = local_keys;
  int depth_ = 0;
  std::unordered_map<const TensorImpl*, std::size_t> by_real_;
  std::unordered_map<const TensorImpl*, std::size_t> by_held_;
  std::unordered_map<const TensorImpl*, std::size_t> by_twin_;
  std::unordered_map<const Storage*, std::size_t> feeds_;  // By traced storages and, for `Places`, by real ones.
  std::unordered_map<const Storage*, const Preserved*> preserved_;
};

Registration register_stand_ins();

}  // namespace shunt::capture
