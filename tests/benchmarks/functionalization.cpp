// Tracked and untracked views, and small calls under functionalization with views kept.
#include "measure.h"

#ifdef PEER
#include <ATen/FunctionalTensorWrapper.h>
#else
#include <shunt/ops/functionalize/contents.h>
#endif

using lib::Tensor;

void measure_functionalization() {
  const Tensor plain = lib::randn({4, 4});
  measure("alias/view", [&] { plain.view({16}); });
  measure("alias/unsafe_view", [&] { lib::_unsafe_view(plain, {16}); });

#ifdef PEER
  const c10::impl::IncludeDispatchKeyGuard guard(c10::DispatchKey::Functionalize);
  const at::functionalization::impl::FunctionalizationReapplyViewsGuard views(true);
  // libtorch defers a write until the tensor is next used.
  const auto read = [](const Tensor& tensor) { at::functionalization::impl::sync(tensor); };
#else
  const shunt::FunctionalizeGuard guard;
  const auto read = [](const Tensor& tensor) { shunt::functionalization::read(tensor); };
#endif
  const Tensor a = lib::randn({4, 4});
  const Tensor b = lib::randn({4, 4});
  const Tensor row = lib::randn({4});
  measure("functional/add", [&] { a + b; });
  measure("functional/write_select", [&] {
    a.select(0, 1).add_(row, 0);
    read(a);
  });
  measure("functional/add_after_write", [&] { a + b; });
}
