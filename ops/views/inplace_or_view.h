// The InplaceOrView layer: it counts writes and ties views to their bases, as the schema's annotations say.
#pragma once

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/typed_operator.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {

// Makes a fresh alias of `source` a view that autograd tracks.
[[gnu::always_inline]] inline void tie_to_base(const TensorBase& view, const TensorBase& source) {
  TensorImpl& tied = *view.impl();
  const TensorImpl& from = *source.impl();
  tied.base = Ref<TensorImpl>::share(from.base ? from.base.get() : source.impl());
  tied.root = from.root;
  tied.follows_base = from.follows_base && !is_excluded(Layer::Autograd);
  tied.history_epoch.store(tied.root->history_epoch.load(std::memory_order_relaxed), std::memory_order_relaxed);
}

// The layer's typed kernel for in-place forms.
template <class... Rest>
Tensor& count_write(Call call, Tensor& self, Rest... rest) {
  // Counted first, so that a kernel which fails halfway cannot hide what it wrote.
  self.storage()->bump_version();
  return redispatch_unchecked<Tensor&(Tensor&, Rest...)>(call, self, rest...);
}

// The fallback for every other operator with annotations.
Registration register_inplace_or_view();

}  // namespace shunt
