// An operator: its schema and its table of kernels. This file has the whole of a boxed call.
#pragma once

#include <any>
#include <array>
#include <atomic>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <shunt/dispatcher/base/location.h>
#include <shunt/dispatcher/dispatch_key.h>
#include <shunt/dispatcher/keys.h>
#include <shunt/dispatcher/schema/schema.h>
#include <shunt/dispatcher/value.h>

namespace shunt {

class Call;
class Operator;

using ErasedFunction = void (*)();
using BoxedFunction = void (*)(Call, Arguments, Results);

// A registered kernel. It never changes and is never freed, since some thread may still be in it.
struct Kernel {
  // `Result(Call, Parameters...)` in the operator's C++ types; null if the kernel is only boxed.
  ErasedFunction typed = nullptr;
  // Null for a fallthrough.
  BoxedFunction boxed = nullptr;
  std::shared_ptr<const void> state;
  DispatchKey key = Backend::CPU;
  Location where;
  bool is_fallback = false;
  bool dense_only = false;  // It counts on sizes and strides, so nested tensors never reach it.
  bool is_missing = false;  // It stands where nothing is registered, and only reports that.
};

// What a kernel is told of the call that reached it.
class Call {
 public:
  Call(const Operator& op, const Kernel& kernel) : op_(&op), kernel_(&kernel) {}

  const Operator& op() const { return *op_; }
  const Kernel& kernel() const { return *kernel_; }
  template <class State>
  const State& state() const {
    return *static_cast<const State*>(kernel_->state.get());
  }

  // The layers that the call has yet to visit.
  KeySet beneath() const { return KeySet::beneath(kernel_->key.layer); }
  // Continues with the next layer.
  void redispatch(Arguments arguments, Results results) const;
  void run(Arguments arguments, Results results) const { kernel_->boxed(*this, arguments, results); }

 private:
  const Operator* op_;
  const Kernel* kernel_;
};

// What a record says of an operator besides its signature and kernels.
struct OperatorTraits {
  std::string doc;
  std::vector<std::string> samples;
  const Operator* origin = nullptr;  // For a derived form (in-place, out, copy, ...), the operator of the record.
  std::any rule;                     // Its shape rule or view rule, in a type that the layers define.
};

inline KeySet keys_of(Arguments arguments) {
  KeySet keys;
  for (const Value& argument : arguments) {
    if (argument.is_tensor()) {
      keys |= argument.unchecked<TensorBase>().keys();
    } else if (argument.kind() == Value::Kind::Device) {
      keys |= argument.unchecked<Device>().keys();
    } else if (argument.kind() >= Value::Kind::TensorList) {
      argument.for_each_tensor([&](const TensorBase& tensor) { keys |= tensor.keys(); });
    }
  }
  return keys;
}

// Never freed, so a reference never dangles. Once its definition is withdrawn, calls are errors.
class Operator {
 public:
  explicit Operator(Schema schema);

  // By full name: "add.Tensor", "mine::scale". A wrong name is an error with a suggestion.
  static const Operator& find(std::string_view name);
  // Sorted by name.
  static std::vector<const Operator*> all();

  const std::string& name() const { return name_; }
  const Schema& schema() const { return schema_; }
  const OperatorTraits& traits() const { return *traits_.load(std::memory_order_acquire); }
  Location defined_at() const { return where_; }

  // Takes one value for each argument, checks their kinds, and fills one value for each result.
  void call_boxed(Arguments arguments, Results results) const;
  // The same, with defaults for the arguments that are left out at the end.
  Values operator()(Arguments arguments) const;
  Values operator()(std::initializer_list<Value> arguments) const { return (*this)(Arguments(arguments)); }
  // An argument without a default is an error.
  const Value& default_value(std::size_t argument) const;

  // The kernel that serves a call with these keys, among the `allowed` layers. Only the first call on a backend takes a
  // lock.
  [[gnu::always_inline]] Call route(KeySet keys, KeySet allowed = KeySet::all()) const {
    const std::size_t index = row_index(keys.backend(), keys.has(Layer::NestedTensor));
    const Row* built = rows_[index].load(std::memory_order_acquire);
    const Row& row = built != nullptr ? *built : build_row(index);
    const KeySet wanted = ((keys | local_keys.included) - local_keys.excluded) & allowed;
    const Layer layer = (wanted & row.mask.load(std::memory_order_acquire)).layer();
    return {*this, *row.slots[static_cast<std::size_t>(layer)].load(std::memory_order_acquire)};
  }

 private:
  friend class Registry;

  // The kernels for one backend, on dense or on nested tensors. A layer outside the mask falls through.
  struct Row {
    std::atomic<KeySet> mask;
    std::array<std::atomic<const Kernel*>, kMaxLayers> slots{};
  };

  static constexpr std::size_t row_index(Backend backend, bool nested) {
    return (2 * static_cast<std::size_t>(backend)) + (nested ? 1 : 0);
  }
  [[gnu::cold]] const Row& build_row(std::size_t index) const;
  [[noreturn]] void fail_call(Arguments arguments, Results results) const;

  // A program calls few operators on few backends, so a row is null until a call needs it.
  mutable std::array<std::atomic<Row*>, 2 * kMaxBackends> rows_{};
  std::vector<std::uint32_t> accepted_kinds_;
  std::size_t result_count_;
  Schema schema_;
  std::string name_;
  std::vector<Value> defaults_;
  std::atomic<const OperatorTraits*> traits_;

  // Under the registry's lock.
  bool defined_ = false;
  Location where_;
  std::vector<const Kernel*> kernels_;  // Oldest first: under one key, the last one serves.
};

inline void Call::redispatch(Arguments arguments, Results results) const {
  op_->route(keys_of(arguments), beneath()).run(arguments, results);
}

}  // namespace shunt
