#include <algorithm>

#include <shunt/ops/autograd/function.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/autograd/stand_ins.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::autograd {
namespace {

std::uint32_t version_of(const Tensor& tensor) { return tensor.defined() ? tensor.storage()->version() : 0; }

// The history of a saved tensor that was computed inside `forward`, where nothing recorded how.
class Unrecorded final : public Node {
 public:
  void backward(std::span<Tensor> /*gradients*/, Backflow& /*inputs*/) override {
    unsupported(
        "a custom function saved a tensor that is neither an argument nor a result, so it has no second derivative");
  }
};

class FunctionNode final : public Node {
 public:
  explicit FunctionNode(FunctionBackward function) : function_(std::move(function)) {}

  void save(const Tensor& tensor, TensorList inputs, const std::vector<Tensor*>& results) {
    const auto is_it = [&](const Tensor& other) { return other.is_same(tensor); };
    const auto input = std::ranges::find_if(inputs, is_it);
    const auto result = std::ranges::find_if(results, is_it, [](const Tensor* held) -> const Tensor& { return *held; });
    saved_.push_back({tensor.defined() ? twin_of(tensor) : tensor, version_of(tensor),
                      input != inputs.end() ? input - inputs.begin() : -1,
                      result != results.end() ? result - results.begin() : -1});
  }

  void backward(std::span<Tensor> gradients, Backflow& inputs) override {
    if (released_)
      fail("backward: what a custom function saved was freed by an earlier backward; pass retain_graph to that one");
    std::vector<Tensor> saved(saved_.size());
    std::ranges::transform(saved_, saved.begin(), [&](const Saved& each) { return restored(each); });
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) gradients[i] = outputs()[i].zeros();
    }
    std::vector<Tensor> found = function_(saved, gradients);
    if (found.size() != edges().size())
      fail("backward: a custom function gave {} gradients for {} tensors", found.size(), edges().size());
    for (std::size_t i = 0; i < found.size(); ++i) inputs.add(i, std::move(found[i]));
  }

  void release_saved() override {
    released_ = released_ || !saved_.empty();
    saved_.clear();
  }

 private:
  struct Saved {
    Tensor tensor;
    std::uint32_t version;
    std::ptrdiff_t input;  // Which one it is, or -1.
    std::ptrdiff_t result;
  };

  Tensor restored(const Saved& saved) {
    if (!saved.tensor.defined()) return {};
    if (saved.tensor.storage()->version() != saved.version)
      fail("backward: a tensor that a custom function saved was changed in place afterwards");
    Tensor tensor = twin_of(saved.tensor);
    if (!GradMode::is_enabled() || !tensor.is_floating_point()) return tensor;
    if (saved.input >= 0) {
      if (const Edge& edge = edges()[saved.input]) edge.node->attach(tensor, edge.output);
    } else if (saved.result >= 0) {
      attach(tensor, saved.result);
    } else {
      const Ref<Node> unrecorded = make_ref<Unrecorded>();
      for (const Edge& edge : edges()) unrecorded->add_edge(edge);
      unrecorded->add_output(tensor);
    }
    return tensor;
  }

  FunctionBackward function_;
  std::vector<Saved> saved_;
  bool released_ = false;
};

}  // namespace

FunctionCall::FunctionCall(std::vector<Tensor> inputs) : inputs_(std::move(inputs)), versions_(inputs_.size()) {
  std::ranges::transform(inputs_, inputs_.begin(), stand_in);
  std::ranges::transform(inputs_, versions_.begin(), version_of);
}

void FunctionCall::record(const std::vector<Tensor*>& results, TensorList saved, FunctionBackward backward) const {
  if (!GradMode::is_enabled() || std::ranges::none_of(inputs_, &Tensor::requires_grad)) return;
  const Ref<FunctionNode> node = make_ref<FunctionNode>(std::move(backward));
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (version_of(inputs_[i]) != versions_[i])
      fail("a custom function wrote to its tensor argument {}; let it work on a clone", i);
    node->add_edge(gradient_edge(inputs_[i]));
  }
  for (Tensor* result : results) *result = stand_in(*result);
  for (const Tensor& tensor : saved) node->save(stand_in(tensor), inputs_, results);
  for (Tensor* result : results) {
    if (!result->defined()) fail("a custom function gave an undefined tensor");
    // History on memory that an argument shares would not follow writes to either.
    const NoGradGuard no_grad;
    const bool shared = std::ranges::any_of(inputs_, [&](const Tensor& input) { return input.is_alias_of(*result); });
    *result = shared ? result->clone() : twin_of(*result);
    // Every result has an output, so that they are numbered alike, but only floats get the history.
    node->add_output(result->is_floating_point() ? *result : twin_of(*result));
  }
}

}  // namespace shunt::autograd
