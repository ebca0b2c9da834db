#include <algorithm>
#include <mutex>

#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/empty.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/functionalize/functionalize.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/views/view_path.h>

namespace shunt::functionalization {
namespace {

bool has_memory(const Storage& storage) {
  return !storage.is_traced() && !storage.device().keys().has(Layer::Functionalize);
}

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
  bool addressed = false;
  // Copies of the views that other views were last taken of. Reading each row of a transposed tensor then transposes
  // once.
  pool::Vector<std::pair<Ref<const ViewStep>, Tensor>> copies;
  std::mutex reading;  // Threads may read at the same time, and a read can change the root or the copies.
};

Contents* contents_of(const Storage& storage) { return static_cast<Contents*>(storage.deferred.get()); }

void set_contents(Storage& storage, const TensorSpec& root, Tensor value) {
  if (Contents* contents = contents_of(storage)) {
    contents->root = root;
    contents->value = std::move(value);
    contents->copies.clear();
    return;
  }
  const Ref<Contents> contents = make_ref<Contents>(root, std::move(value));
  if (has_memory(storage)) {
    FunctionalizeGuard* guard = FunctionalizeGuard::current();
    if (guard == nullptr) return contents->materialize(storage);
    guard->write_back_later(Ref<Storage>::share(&storage));
  }
  storage.deferred = contents;
}

// What a storage holds where nothing was written.
Tensor untouched(Storage& storage, const TensorSpec& window) {
  if (has_memory(storage)) return memory_of(storage, window);
  return empty(window.geometry.sizes, TensorOptions(window.dtype).device(storage.device()));
}

// A tensor for the user, on a new storage like the value's.
Tensor blank(const Tensor& value, const Geometry& eager, std::size_t bytes) {
  const Device device = value.device();
  const bool traced = value.storage()->is_traced();
  bytes = std::max<std::size_t>(bytes, eager.extent() * value.element_size());
  Tensor tensor = make_tensor(device, traced ? Storage::traced(device, bytes) : Storage::allocate(device, bytes),
                              TensorSpec{eager, value.dtype()});
  tensor.impl()->keys = device.keys() | (traced ? KeySet{Layer::Functionalize, Layer::Capture} : KeySet());
  return tensor;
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
      contents->addressed = true;
      value = contents->value = packed(contents->value);
    }
    path = ViewPath(whole, tensor.spec());
  }

  // The tensor's value by `_copy` forms, at a cost that does not grow with the windows on the way to it.
  Tensor copy(const TensorBase& tensor) {
    constexpr std::size_t kMostCopies = 8;
    constexpr int64_t kCheap = 1024;
    const auto& steps = path.steps();
    if (steps.size() < 2) return path.replay(value, true);
    if (contents == nullptr) {
      // Memory can change unseen, so nothing is kept for it. A small part of a large window is addressed directly.
      const auto is_dear = [&](const ViewStep* step) {
        return step->input().geometry.numel() > kCheap + (4 * tensor.numel());
      };
      if (std::any_of(steps.begin() + 1, steps.end(), is_dear)) widen(tensor);
      return path.replay(value, true);
    }
    auto& copies = contents->copies;
    const ViewStep* parent = steps[steps.size() - 2];
    auto found = std::ranges::find(copies, parent, [](const auto& entry) { return entry.first.get(); });
    if (found == copies.end()) {
      Tensor copied = value;
      for (const ViewStep* step : std::span(steps).first(steps.size() - 1)) copied = step->apply(copied, true);
      if (copies.size() == kMostCopies) copies.erase(copies.begin());
      found = copies.emplace(copies.end(), Ref<const ViewStep>::share(parent), std::move(copied));
    }
    return steps.back()->apply(found->second, true);
  }

  Storage& storage;
  Contents* contents;
  ViewPath path;
  Tensor value;
};

}  // namespace

Tensor read(const TensorBase& tensor) {
  if (tensor.is_nested())
    return nested::with_dense(tensor, [](const Tensor& buffer) { return twin_of(read(buffer).contiguous()); });
  Contents* contents = contents_of(*tensor.storage());
  const auto lock = contents != nullptr ? std::unique_lock(contents->reading) : std::unique_lock<std::mutex>();
  if (contents == nullptr && ViewStep::of(tensor) == nullptr && has_memory(*tensor.storage())) return as_tensor(tensor);
  if (contents != nullptr && contents->root.dtype == tensor.dtype() && contents->root.geometry == tensor.geometry()) {
    return contents->value;
  }
  Access access(tensor, false);
  return removes_views(access.storage) ? access.copy(tensor) : access.path.replay(access.value);
}

void write(const TensorBase& tensor, const Tensor& value) {
  if (tensor.numel() == 0) return;
  if (tensor.is_nested()) {
    const IncludeGuard on_users_tensors(Layer::Functionalize);
    const LocalKeysGuard through_layer({local_keys.included, local_keys.excluded - Layer::Functionalize});
    return nested::assign(as_tensor(tensor), value);
  }
  const Access access(tensor, true);
  set_contents(access.storage, access.path.root(),
               access.path.invert(access.value, value, inverse_mode(access.storage)));
}

Tensor wrap(const Tensor& value, const Geometry& eager) {
  if (has_memory(*value.storage()) && value.geometry() == eager) return value;
  if (!overlaps_itself(eager) || eager.numel() == 0) return hold(value, eager);
  Tensor tensor = blank(value, eager, 0);
  write(tensor, value);
  return tensor;
}

Tensor hold(const Tensor& value, const Geometry& eager, std::size_t bytes) {
  Tensor tensor = blank(value, eager, bytes);
  set_contents(*tensor.storage(), tensor.spec(), value);
  return tensor;
}

Held held_by(const Storage& storage) {
  const Contents& contents = *contents_of(storage);
  return {contents.root, contents.value, contents.addressed};
}

}  // namespace shunt::functionalization
