// A boxed argument or result: 16 bytes that hold anything a schema can name.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <shunt/dispatcher/schema/schema.h>
#include <shunt/dispatcher/tensor/scalar.h>
#include <shunt/dispatcher/tensor/tensor_base.h>

namespace shunt {

class Tensor;

template <class T>
concept TensorHandle = std::same_as<T, Tensor> || std::same_as<T, TensorBase>;

template <class T>
using Unboxed = std::conditional_t<TensorHandle<T>, const T&, T>;

// A value owns what it holds unless it came from `borrow`, as the arguments of a boxed kernel do.
// A copy always owns, so keeping one is safe.
class Value {
 public:
  enum class Kind : std::uint8_t {
    None,
    Tensor,
    Int,
    Float,
    Bool,
    ScalarType,
    Layout,
    MemoryFormat,
    Device,
    String,
    IntList,
    FloatList,
    BoolList,
    TensorList,
    OptionalTensorList,
  };

  Value() : Value(Kind::None, 0) {}
  Value(std::nullopt_t /*none*/) : Value() {}
  Value(TensorBase tensor) : tensor_(std::move(tensor)), kind_(Kind::Tensor), owns_(true) {}
  Value(const Scalar& number)
      : Value(number.is_floating() ? Kind::Float : (number.is_bool() ? Kind::Bool : Kind::Int),
              number.is_floating() ? std::bit_cast<int64_t>(number.to<double>()) : number.to<int64_t>()) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number) : Value(Scalar(number)) {}
  Value(ScalarType type) : Value(Kind::ScalarType, static_cast<int64_t>(type)) {}
  Value(Layout layout) : Value(Kind::Layout, static_cast<int64_t>(layout)) {}
  Value(MemoryFormat format) : Value(Kind::MemoryFormat, static_cast<int64_t>(format)) {}
  Value(Device device) : Value(Kind::Device, (device.index() << 8) | static_cast<int>(device.backend())) {}
  Value(std::string_view text) : Value(Kind::String, text.data(), text.size()) { own(); }
  Value(const char* text) : Value(std::string_view(text)) {}
  template <class T>
  Value(ArrayRef<T> items) : Value(list_kind<T>(), items.data(), items.size()) {
    own();
  }
  template <class T>
  Value(const std::vector<T>& items) : Value(ArrayRef<T>(items)) {}

  Value(const Value& other) : Value(Borrowed{}, other) {
    if (holds_references()) own();
  }
  Value(Value&& other) noexcept : Value(Borrowed{}, other) { owns_ = std::exchange(other.owns_, false); }
  Value& operator=(Value other) noexcept {
    this->~Value();
    return *new (this) Value(std::move(other));
  }
  ~Value() {
    if (!owns_) return;
    if (kind_ == Kind::Tensor) {
      tensor_.~TensorBase();
    } else {
      free_items();
    }
  }

  // Refers to an argument, which must outlive the value.
  template <class T>
  static Value borrow(const T& argument) {
    if constexpr (TensorHandle<T>) {
      return Value(argument.impl());
    } else if constexpr (requires { argument.has_value(); }) {
      if constexpr (TensorHandle<typename T::value_type>) {
        if (argument && !argument->defined()) return {};
      }
      return argument ? borrow(*argument) : Value();
    } else if constexpr (requires { argument.data(); }) {
      return Value(list_kind<typename T::value_type>(), argument.data(), argument.size());
    } else {
      return Value(argument);
    }
  }
  // Refers to what this value holds.
  Value borrowed() const { return {Borrowed{}, *this}; }

  // A schema's default or a sample's argument. Tensors are the caller's to make.
  static Value from_literal(const Literal& literal, Type type);

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::None; }
  bool is_tensor() const { return kind_ == Kind::Tensor; }

  // The contents as the C++ type of a schema type: `to<Tensor>()`, `to<IntArrayRef>()`, `to<std::optional<Scalar>>()`.
  template <class T>
  Unboxed<T> to() const {
    if ((kinds_of<T>() >> static_cast<int>(kind_) & 1U) == 0) fail_kind();
    return unchecked<T>();
  }
  // The same, where a schema has vouched for the kind.
  template <class T>
  Unboxed<T> unchecked() const;
  // Moves a tensor out.
  template <TensorHandle T>
  T take() {
    if (!std::exchange(owns_, false)) return unchecked<T>();
    return T(TensorBase(Ref<TensorImpl>::adopt(tensor_.impl())));
  }

  // Calls `visit` with each tensor that it holds.
  template <class Visit>
  void for_each_tensor(const Visit& visit) const {
    if (kind_ == Kind::Tensor) {
      visit(tensor_);
    } else if (kind_ == Kind::TensorList) {
      for (const TensorBase& tensor : items<TensorBase>()) visit(tensor);
    } else if (kind_ == Kind::OptionalTensorList) {
      for (const auto& tensor : items<std::optional<TensorBase>>()) {
        if (tensor && tensor->defined()) visit(*tensor);
      }
    }
  }

  // The same value with each tensor replaced by `change(tensor)`. Whatever else it holds is borrowed.
  template <class Change>
  Value map_tensors(const Change& change) const {
    if (kind_ == Kind::Tensor) return Value(change(tensor_));
    if (kind_ < Kind::TensorList) return borrowed();
    Value changed = *this;
    changed.for_each_tensor([&](const TensorBase& tensor) { const_cast<TensorBase&>(tensor) = change(tensor); });
    return changed;
  }

  template <class Change>
  void replace_tensors(const Change& change) {
    if (kind_ == Kind::Tensor || kind_ >= Kind::TensorList) *this = map_tensors(change);
  }

  // A bit for each kind that may be passed as that type.
  static std::uint32_t accepted_kinds(Type type);

 private:
  struct Borrowed {};

  Value(Kind kind, int64_t bits) : bits_(bits), kind_(kind) {}
  Value(Kind kind, const void* items, std::size_t size)
      : items_(items), size_(static_cast<std::uint32_t>(size)), kind_(kind) {}
  explicit Value(TensorImpl* impl) : tensor_(Ref<TensorImpl>::adopt(impl)), kind_(Kind::Tensor) {}
  Value(Borrowed /*tag*/, const Value& other) : size_(other.size_), kind_(other.kind_) {
    std::memcpy(&bits_, &other.bits_, sizeof(bits_));
  }

  template <class Item>
  static constexpr Kind list_kind() {
    constexpr std::size_t index = TypeList<char, int64_t, double, bool>::index_of<Item>();
    if constexpr (index < 4) return static_cast<Kind>(static_cast<std::size_t>(Kind::String) + index);
    return TensorHandle<Item> ? Kind::TensorList : Kind::OptionalTensorList;
  }
  template <class... Kinds>
  static constexpr std::uint32_t bits_of(Kinds... kinds) {
    return ((1U << static_cast<int>(kinds)) | ...);
  }
  template <class T>
  static constexpr std::uint32_t kinds_of();
  template <class Item>
  ArrayRef<Item> items() const {
    return ArrayRef<Item>(static_cast<const Item*>(items_), size_);
  }
  template <class Visit>
  void visit_items(const Visit& visit) const;

  bool holds_references() const { return kind_ == Kind::Tensor || kind_ >= Kind::String; }
  void own();
  void free_items() noexcept;
  [[noreturn]] void fail_kind() const;

  union {
    TensorBase tensor_;
    int64_t bits_;
    const void* items_;
  };
  std::uint32_t size_ = 0;
  Kind kind_;
  bool owns_ = false;
};
static_assert(sizeof(Value) == 16);

using Arguments = std::span<const Value>;
using Results = std::span<Value>;
using Values = pool::Vector<Value>;

// With each list of tensors taken apart.
Values flattened(Arguments values);

// Tensors appear as their summaries.
template <std::same_as<Value> T>
std::string to_string(const T& value);

template <class T>
constexpr std::uint32_t Value::kinds_of() {
  constexpr std::size_t plain = TypeList<bool, ScalarType, Layout, MemoryFormat, Device>::index_of<T>();
  if constexpr (plain < 5) {
    return bits_of(static_cast<std::size_t>(Kind::Bool) + plain);
  } else if constexpr (TensorHandle<T>) {
    return bits_of(Kind::Tensor);
  } else if constexpr (std::same_as<T, int64_t>) {
    return bits_of(Kind::Int);
  } else if constexpr (std::same_as<T, double>) {
    return bits_of(Kind::Int, Kind::Float);
  } else if constexpr (std::same_as<T, Scalar>) {
    return bits_of(Kind::Int, Kind::Float, Kind::Bool);
  } else if constexpr (requires(T optional) { optional.has_value(); }) {
    return bits_of(Kind::None) | kinds_of<typename T::value_type>();
  } else {
    return bits_of(list_kind<typename T::value_type>());
  }
}

template <class T>
Unboxed<T> Value::unchecked() const {
  if constexpr (TensorHandle<T>) {
    return static_cast<const T&>(tensor_);
  } else if constexpr (std::same_as<T, Scalar>) {
    return kind_ == Kind::Float ? Scalar(std::bit_cast<double>(bits_))
                                : (kind_ == Kind::Bool ? Scalar(bits_ != 0) : Scalar(bits_));
  } else if constexpr (std::same_as<T, double>) {
    return unchecked<Scalar>().template to<double>();
  } else if constexpr (std::same_as<T, Device>) {
    return Device(static_cast<Backend>(bits_ & 0xFF), static_cast<int>(bits_ >> 8));
  } else if constexpr (requires(T optional) { optional.has_value(); }) {
    return is_none() ? T() : T(unchecked<typename T::value_type>());
  } else if constexpr (requires(T list) { list.data(); }) {
    return T(static_cast<const typename T::value_type*>(items_), size_);
  } else {
    return static_cast<T>(bits_);
  }
}

}  // namespace shunt
