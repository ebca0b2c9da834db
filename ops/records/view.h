// View operators. A view is one rule from its input's geometry to its own; its kernels in every layer, its `_copy`,
// `_scatter` and in-place forms and their derivatives all follow from that. No backend implements a view.
#pragma once

#include <memory>
#include <optional>

#include <shunt/dispatcher/typed_operator.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/records/record.h>
#include <shunt/ops/views/inplace_or_view.h>
#include <shunt/ops/views/view_step.h>

namespace shunt {

// The state of a view's kernels.
struct ViewKernels : ViewFamily {
  // The step that a call would leave, from `self` and the arguments after it.
  Ref<const ViewStep> (*make_step)(const ViewFamily&, const Tensor& self, Arguments rest) = nullptr;
};

// Those of a view's kernels that are worth having typed.
struct ViewAdapters {
  Implementation (*take)(std::shared_ptr<const void> state);
  Implementation tie;
  decltype(ViewKernels::make_step) make_step;
};

Registration define_view(const Record& record, ErasedFunction rule, const ViewAdapters& adapters);

// Null unless the operator is a view or one of its forms.
const ViewKernels* view_family(const Operator& op);

// Refuses a window that reaches outside the storage.
void check_inside_storage(const TensorSpec& window, const Storage& storage);
// From numbers that nobody has checked.
TensorSpec window_inside(const Storage& storage, IntArrayRef sizes, IntArrayRef strides, int64_t offset,
                         ScalarType dtype);

template <class Function>
class View;

template <class... Rest>
class View<Tensor(const Tensor&, Rest...)> {
  using Step = TypedViewStep<Rest...>;

 public:
  static Registration define(const Record& record, typename Step::Rule rule) {
    const auto make_take = [](std::shared_ptr<const void> state) { return Implementation(take, std::move(state)); };
    return define_view(record, reinterpret_cast<ErasedFunction>(rule), {make_take, Implementation(tie, {}), make_step});
  }

 private:
  [[gnu::flatten]] static Tensor take(Call call, const Tensor& self, Rest... rest) {
    const ViewFamily& family = call.state<ViewKernels>();
    const auto rule = reinterpret_cast<typename Step::Rule>(family.rule);
    Tensor view = make_tensor(*self.impl(), [&] { return rule(self.spec(), rest...); });
    if (family.reads == ViewReads::Storage) check_inside_storage(view.spec(), *self.storage());
    view.impl()->view_step = make_ref<Step>(family, self, rest...);
    return view;
  }

  static Tensor tie(Call call, const Tensor& self, Rest... rest) {
    Tensor view = redispatch_unchecked<Tensor(const Tensor&, Rest...)>(call, self, rest...);
    tie_to_base(view, self);
    return view;
  }

  static Ref<const ViewStep> make_step(const ViewFamily& family, const Tensor& self, Arguments rest) {
    return apply_unboxed<Rest...>([&](Rest... unboxed) { return make_ref<Step>(family, self, unboxed...); }, rest);
  }
};

}  // namespace shunt
