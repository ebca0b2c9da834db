#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/empty.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/functionalize/functionalize.h>
#include <shunt/ops/views/view_path.h>

namespace shunt::functionalization {
namespace {

bool has_memory(const Storage& storage) { return !storage.device().keys().has(Layer::Functionalize); }

Tensor memory_of(Storage& storage, const TensorSpec& window) {
  return make_tensor(storage.device(), Ref<Storage>::share(&storage), window);
}

bool removes_views(const Storage& storage) {
  const FunctionalizeGuard* guard = FunctionalizeGuard::current();
  return !has_memory(storage) || guard == nullptr || guard->removes() == Remove::MutationsAndViews;
}

InverseReturnMode inverse_mode(const Storage& storage) {
  return removes_views(storage) ? InverseReturnMode::NeverView : InverseReturnMode::ViewOrScatterInverse;
}

// Outside the root, the storage's memory still holds what it did.
class Contents final : public DeferredContents {
 public:
  Contents(const TensorSpec& window, Tensor held) : root(window), value(std::move(held)) {}

  void materialize(Storage& storage) override {
    if (!has_memory(storage)) return;
    const LocalKeysGuard no_layers({.included = {}, .excluded = {}});
    memory_of(storage, root).copy_(value);
    storage.deferred = {};
  }

  TensorSpec root;
  Tensor value;
};

Contents* contents_of(const Storage& storage) { return static_cast<Contents*>(storage.deferred.get()); }

void set_contents(Storage& storage, const TensorSpec& root, Tensor value) {
  if (Contents* contents = contents_of(storage)) {
    contents->root = root;
    contents->value = std::move(value);
    return;
  }
  const Ref<Contents> contents = make_ref<Contents>(root, std::move(value));
  storage.deferred = contents;
  if (!has_memory(storage)) return;
  if (FunctionalizeGuard* guard = FunctionalizeGuard::current()) {
    guard->write_back_later(Ref<Storage>::share(&storage));
  } else {
    contents->materialize(storage);
  }
}

// What a storage holds where nothing was written.
Tensor untouched(Storage& storage, const TensorSpec& window) {
  if (has_memory(storage)) return memory_of(storage, window);
  return empty(window.geometry.sizes, TensorOptions(window.dtype).device(storage.device()));
}

// The way to a tensor from a value.
struct Access {
  Access(const TensorBase& tensor, bool writing)
      : storage(*tensor.storage()),
        contents(contents_of(storage)),
        path(contents != nullptr ? contents->root : ViewPath::origin(tensor), tensor) {
    if (path.is_absolute() || (writing && path.overlaps())) {
      widen(tensor);
    } else {
      value = contents != nullptr ? contents->value : untouched(storage, path.root());
    }
  }

  // Makes the root the whole storage, from which `as_strided` reaches any window.
  void widen(const TensorBase& tensor) {
    const ScalarType dtype = path.root().dtype;
    const TensorSpec whole = whole_storage(storage, storage.nbytes() % element_size(dtype) == 0 ? dtype : kByte);
    if (contents == nullptr) {
      value = untouched(storage, whole);
    } else {
      const Geometry& root = contents->root.geometry;
      if (contents->root.dtype != whole.dtype || root.numel() != whole.geometry.numel()) {
        contents->value =
            ViewPath(whole, contents->root).invert(untouched(storage, whole), contents->value, inverse_mode(storage));
      } else if (root != whole.geometry) {
        contents->value = undo_rearrangement(contents->value, root, whole.geometry.sizes, true);
      }
      contents->root = whole;
      value = contents->value = packed(contents->value);
    }
    path = ViewPath(whole, tensor.spec());
  }

  Storage& storage;
  Contents* contents;
  ViewPath path;
  Tensor value;
};

}  // namespace

Tensor read(const TensorBase& tensor) {
  const Contents* contents = contents_of(*tensor.storage());
  if (contents == nullptr && ViewStep::of(tensor) == nullptr && has_memory(*tensor.storage())) return as_tensor(tensor);
  if (contents != nullptr && contents->root.dtype == tensor.dtype() && contents->root.geometry == tensor.geometry()) {
    return contents->value;
  }
  const Access access(tensor, false);
  return access.path.replay(access.value, removes_views(access.storage));
}

void write(const TensorBase& tensor, const Tensor& value) {
  if (tensor.numel() == 0) return;
  const Access access(tensor, true);
  set_contents(access.storage, access.path.root(),
               access.path.invert(access.value, value, inverse_mode(access.storage)));
}

Tensor wrap(const Tensor& value, const Geometry& eager) {
  if (has_memory(*value.storage()) && value.geometry() == eager) return value;
  Tensor tensor = allocate({eager, value.dtype()}, value.device());
  tensor.impl()->keys = value.device().keys();
  if (overlaps_itself(eager)) {
    write(tensor, value);
  } else {
    set_contents(*tensor.storage(), tensor.spec(), value);
  }
  return tensor;
}

}  // namespace shunt::functionalization
