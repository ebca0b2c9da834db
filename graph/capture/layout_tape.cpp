#include <algorithm>

#include <shunt/graph/capture/layout_tape.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/core/random.h>
#include <shunt/ops/nested/handle.h>

namespace shunt::capture {
namespace {

std::vector<Tensor> dense_tensors(Arguments values) {
  std::vector<Tensor> all;
  for (const Value& value : values)
    value.for_each_tensor([&](const TensorBase& tensor) { all.push_back(nested::dense_of(tensor)); });
  return all;
}

std::vector<int64_t> window_key(const Tensor& tensor) {
  std::vector<int64_t> key{static_cast<int64_t>(tensor.dtype()), tensor.storage_offset()};
  for (const IntArrayRef numbers : {tensor.sizes(), tensor.strides()})
    key.insert(key.end(), numbers.begin(), numbers.end());
  return key;
}

}  // namespace

class LayoutTape::Replay {
 public:
  explicit Replay(const LayoutTape& tape) : tape_(tape) {}

  void move(const Tensor& traced, Tensor twin) { moved_[traced.storage()][window_key(traced)] = std::move(twin); }
  bool is_moved(const Tensor& traced) const { return moved_.contains(traced.storage()); }

  // On Meta, as eager would have it. Undefined for a window that no call gave.
  Tensor twin(const Tensor& traced) {
    if (!is_moved(traced)) return unmoved_(traced);
    const auto& windows = moved_.at(traced.storage());
    const auto found = windows.find(window_key(traced));
    return found != windows.end() ? twin_of(found->second) : Tensor();
  }

  // False if the call now does something else.
  bool run(const Entry& entry) {
    const std::vector<Tensor> arguments = dense_tensors(entry.arguments);
    if (std::ranges::none_of(arguments, [&](const Tensor& argument) { return is_moved(argument); })) return true;
    if (std::ranges::any_of(arguments, [&](const Tensor& argument) { return !twin(argument).defined(); })) return false;
    Values twins;
    for (const Value& argument : entry.arguments) {
      const auto on_meta = [&](const TensorBase& tensor) {
        return nested::with_dense(tensor, [&](const Tensor& dense) { return twin(dense); });
      };
      twins.push_back(argument.kind() == Value::Kind::Device ? kMeta : argument.map_tensors(on_meta));
    }
    Values described(entry.results.size());
    try {
      entry.op->call_boxed(twins, described);
    } catch (const Error&) {
      return false;
    }
    const std::vector<Tensor> argument_twins = dense_tensors(twins);
    const std::vector<Tensor> was = dense_tensors(entry.results);
    const std::vector<Tensor> now = dense_tensors(described);
    for (std::size_t i = 0; i < was.size(); ++i) {
      if (was[i].defined() && !follow(was[i], now.at(i), arguments, argument_twins)) return false;
    }
    for (std::size_t i = 0; i < was.size(); ++i) {
      if (was[i].defined() && is_moved(was[i])) move(was[i], now[i]);
    }
    return true;
  }

 private:
  bool follow(const Tensor& was, const Tensor& now, TensorList arguments, TensorList twins) {
    const auto position_of = [](TensorList tensors, const Storage* storage) {
      return std::ranges::find(tensors, storage, &Tensor::storage) - tensors.begin();
    };
    const auto source = position_of(arguments, was.storage());
    if (source < std::ssize(arguments)) return now.is_alias_of(twins[source]);
    const Storage* origin = was.storage();
    while (tape_.sources_.contains(origin) && position_of(arguments, origin) == std::ssize(arguments))
      origin = tape_.sources_.at(origin);
    const bool preserves_argument = position_of(arguments, origin) < std::ssize(arguments);
    if (!preserves_argument && position_of(twins, now.storage()) < std::ssize(twins)) return false;
    if (!preserves_argument && now.geometry() == was.geometry()) return true;
    // A reshape of a composite's own temporary is rebuilt from that, whose layout no call on the tape tells.
    if (tape_.is_addressed(was.storage()) || (!preserves_argument && origin != was.storage())) return false;
    move(was, now);
    return true;
  }

  const LayoutTape& tape_;
  MetaTwins unmoved_;
  std::map<const Storage*, std::map<std::vector<int64_t>, Tensor>> moved_;
};

void LayoutTape::add(const Operator& op, Values arguments, Arguments results) {
  entries_.push_back({&op, std::move(arguments), snapshot(results)});
}

Values LayoutTape::snapshot(Arguments values) {
  Values copies(values.begin(), values.end());
  for (Value& copy : copies)
    copy.replace_tensors([](const TensorBase& tensor) { return tensor.defined() ? twin_of(tensor) : Tensor(); });
  return copies;
}

void LayoutTape::note_preserved(const Tensor& result, const Tensor& source) {
  sources_[result.storage()] = source.storage();
}

void LayoutTape::note_addressed(const Tensor& tensor) { addressed_.try_emplace(tensor.storage(), twin_of(tensor)); }

std::optional<std::vector<Geometry>> LayoutTape::replay(TensorList inputs, TensorList real, TensorList wanted) const {
  const LocalKeysGuard no_layers({.included = {}, .excluded = Layer::Autograd});
  const DeferredDrawsGuard no_draws;
  Replay replay(*this);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].strides() != real[i].strides()) replay.move(inputs[i], MetaTwins()(real[i]));
  }
  if (!std::ranges::all_of(entries_, [&](const Entry& entry) { return replay.run(entry); })) return std::nullopt;
  std::vector<Geometry> layouts;
  for (const Tensor& tensor : wanted) {
    const Tensor twin = replay.twin(tensor);
    if (!twin.defined()) return std::nullopt;
    layouts.push_back(twin.geometry());
  }
  return layouts;
}

}  // namespace shunt::capture
