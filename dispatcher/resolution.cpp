#include <algorithm>
#include <initializer_list>

#include <shunt/dispatcher/backend.h>
#include <shunt/dispatcher/resolution.h>

namespace shunt {
namespace {

using Kernels = std::span<const Kernel* const>;

// The kernel under the first of the keys that has one. An override comes later in the list than what it hides.
const Kernel* first_of(Kernels kernels, std::initializer_list<DispatchKey> keys) {
  for (const DispatchKey& key : keys) {
    for (std::size_t i = kernels.size(); i-- > 0;) {
      if (kernels[i]->key == key) return kernels[i];
    }
  }
  return nullptr;
}

// Registered for this very cell, which always wins.
const Kernel* direct(Kernels kernels, Cell cell) {
  if (cell.layer == Layer::NestedTensor) return first_of(kernels, {{cell.layer, cell.backend}, cell.layer});
  if (cell.layer == Layer::Backend || !cell.nested) return first_of(kernels, {{cell.layer, cell.backend}});
  return first_of(kernels, {{cell.layer, cell.backend, true}, {cell.layer, std::nullopt, true}});
}

const Kernel* for_layer(Kernels kernels, Cell cell) {
  const Kernel* kernel = direct(kernels, cell);
  return kernel != nullptr ? kernel : first_of(kernels, {{cell.layer, cell.backend}, cell.layer});
}

// The cell that computes: a backend's, or on nested tensors the one that lowers them.
Cell bottom_of(Cell cell) { return {cell.nested ? Layer::NestedTensor : Layer::Backend, cell.backend, cell.nested}; }

const Kernel* for_bottom(Kernels kernels, Cell cell) {
  using enum Composite;
  if (const Kernel* kernel = direct(kernels, cell)) return kernel;
  if (cell.layer == Layer::NestedTensor) return first_of(kernels, {ImplicitNested, Implicit});
  if (is_functional(cell.backend)) return first_of(kernels, {Explicit, Implicit});
  return composite_of(kernels);
}

const Kernel* for_autograd(Kernels kernels, Cell cell) {
  using enum Composite;
  if (const Kernel* kernel = direct(kernels, cell)) return kernel;
  if (const Kernel* kernel = cell.nested ? first_of(kernels, {ImplicitNested}) : nullptr) return kernel;
  // With a kernel beneath, a derivative of its own comes first. Without one, the composite still gives the gradient.
  const bool has_kernel = direct(kernels, bottom_of(cell)) != nullptr || first_of(kernels, {Explicit}) != nullptr;
  return has_kernel ? first_of(kernels, {Layer::Autograd, Implicit}) : first_of(kernels, {Implicit, Layer::Autograd});
}

// An implicit composite falls apart before the layers beneath autograd, which see only the calls that it makes.
bool decomposes(Kernels kernels, Cell cell) {
  const Kernel* bottom = for_bottom(kernels, bottom_of(cell));
  return bottom != nullptr &&
         (bottom->key.composite == Composite::Implicit || bottom->key.composite == Composite::ImplicitNested);
}

}  // namespace

const Kernel* composite_of(Kernels kernels) {
  return first_of(kernels, {Composite::ExplicitNonFunctional, Composite::Explicit, Composite::Implicit});
}

const Kernel* resolve(Cell cell, Kernels kernels, Kernels fallbacks) {
  if (cell.layer == Layer::NestedTensor && !cell.nested) return nullptr;
  const auto dense_only = [](const Kernel* kernel) { return kernel->dense_only; };
  if (cell.nested && std::ranges::any_of(kernels, dense_only)) {
    pool::Vector<const Kernel*> others;
    std::ranges::remove_copy_if(kernels, std::back_inserter(others), dense_only);
    return resolve(cell, others, fallbacks);
  }
  const bool bottom = cell.layer <= Layer::NestedTensor;
  const Kernel* kernel = nullptr;
  if (bottom) {
    kernel = for_bottom(kernels, cell);
  } else {
    kernel = cell.layer == Layer::Autograd ? for_autograd(kernels, cell) : for_layer(kernels, cell);
  }
  if (kernel == nullptr && (bottom || cell.layer >= Layer::Autograd || !decomposes(kernels, cell))) {
    kernel = for_layer(fallbacks, cell);
  }
  return kernel != nullptr && kernel->boxed != nullptr ? kernel : nullptr;
}

}  // namespace shunt
