// How a view came about. Each view operator leaves a step on its result, which refers to the step before it.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/core/tensor.h>
#include <shunt/ops/records/record.h>

namespace shunt {

// What the inverse of a view returns.
enum class InverseReturnMode : std::uint8_t {
  AlwaysView,            // A view. For a narrowing view, the argument must lie in a storage as large as its base's.
  NeverView,             // A copy.
  ViewOrScatterInverse,  // A view where the view only rearranges, and a scatter into the base where it narrows.
};

// A view operator and its derived forms. It is never freed, since steps refer to it.
struct ViewFamily {
  const Operator* view = nullptr;
  const Operator* copy = nullptr;
  const Operator* scatter = nullptr;  // Null for a view that has each of its input's elements exactly once.
  ViewReads reads = ViewReads::Sizes;
  ErasedFunction rule = nullptr;
};

class ViewStep : public RefCounted {
 public:
  // Chains are cut at this length, so that `x = x.t()` in a loop needs neither growing memory nor time.
  static constexpr int kLongestChain = 24;

  static const ViewStep* of(const TensorBase& tensor) {
    return static_cast<const ViewStep*>(tensor.impl()->view_step.get());
  }

  const ViewFamily& family() const { return *family_; }
  const ViewStep* previous() const { return previous_.get(); }
  const TensorSpec& input() const { return input_; }

  // The view's rule on any input of the same sizes.
  virtual TensorSpec describe(const TensorSpec& input) const = 0;
  // Which elements it takes: their places in a contiguous input.
  Geometry selection() const { return describe({Geometry::contiguous(input_.geometry.sizes), input_.dtype}).geometry; }

  // The same view of another tensor.
  Tensor take(const Tensor& base) const { return call(*family_->view, base); }
  // The same elements whatever its strides, which may take a copy. With `copy`, by the `_copy` form.
  Tensor apply(const Tensor& base, bool copy = false) const;
  // A tensor like `base` whose view holds `view`. AlwaysView does not look at `base`.
  Tensor invert(const Tensor& base, const Tensor& view, InverseReturnMode mode) const;

 protected:
  ViewStep(const ViewFamily& family, const TensorBase& input) : family_(&family), input_(input.spec()) {
    const ViewStep* before = of(input);
    if (before == nullptr || before->length_ == kLongestChain) return;
    previous_ = Ref<const ViewStep>::share(before);
    length_ = before->length_ + 1;
  }

 private:
  bool surely_exists_for(const Geometry& base) const;
  // Calls a form with one or two `tensors`, and then the view's own arguments.
  virtual Tensor call(const Operator& form, TensorList tensors) const = 0;

  const ViewFamily* family_;
  Ref<const ViewStep> previous_;
  int length_ = 1;
  TensorSpec input_;
};

// Undoes a view that has each element of its input once, given its selection.
Tensor undo_rearrangement(const Tensor& view, const Geometry& selection, IntArrayRef input_sizes, bool copy);

// Given a tensor with the sizes and strides of `from`: the window that lies to it as `to` does to `from`.
Tensor window_beside(const Tensor& tensor, const Geometry& from, const Geometry& to);

// The tensor itself if it has just the strides and offset of a fresh contiguous one, else such a copy.
Tensor packed(const Tensor& tensor);

// `Rest` are the parameters after `self`.
template <class... Rest>
class TypedViewStep final : public ViewStep {
 public:
  using Rule = TensorSpec (*)(const TensorSpec&, Rest...);

  TypedViewStep(const ViewFamily& family, const TensorBase& input, Rest... rest)
      : ViewStep(family, input), rest_(rest...) {}

  TensorSpec describe(const TensorSpec& input) const override {
    return std::apply([&](const auto&... rest) { return reinterpret_cast<Rule>(family().rule)(input, rest...); },
                      rest_);
  }

 private:
  template <class T>
  using Kept = std::conditional_t<std::is_same_v<T, IntArrayRef>, Dims, std::remove_cvref_t<T>>;

  Tensor call(const Operator& form, TensorList tensors) const override {
    const auto box = [&](const auto&... rest) {
      return std::array{Value::borrow(tensors.front()), Value::borrow(tensors.back()),
                        Value::borrow(static_cast<Rest>(rest))...};
    };
    const auto arguments = std::apply(box, rest_);
    Value result;
    form.call_boxed(Arguments(arguments).last(tensors.size() + sizeof...(Rest)), {&result, 1});
    return result.take<Tensor>();
  }

  std::tuple<Kept<Rest>...> rest_;
};

}  // namespace shunt
