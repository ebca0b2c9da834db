#include <algorithm>
#include <memory>

#include <shunt/dispatcher/value.h>

namespace shunt {
namespace {

template <class T>
Value list_of(const Literal& literal) {
  const auto items = std::make_unique<T[]>(literal.items.size());  // T may be bool.
  std::ranges::transform(literal.items, items.get(), [](const Literal& item) { return item.number.to<T>(); });
  return ArrayRef<T>(items.get(), literal.items.size());
}

std::string item_text(const TensorBase& tensor) { return summary(tensor); }
std::string item_text(const std::optional<TensorBase>& tensor) { return tensor ? summary(*tensor) : "None"; }
std::string item_text(Scalar number) { return to_string(number); }

template <class Item>
std::string list_text(const Value& list) {
  return "[" + join(list.to<ArrayRef<Item>>(), ", ", [](const Item& item) { return item_text(item); }) + "]";
}

}  // namespace

template <class Visit>
void Value::visit_items(const Visit& visit) const {
  switch (kind_) {
    case Kind::IntList: return visit(items<int64_t>());
    case Kind::FloatList: return visit(items<double>());
    case Kind::BoolList: return visit(items<bool>());
    case Kind::TensorList: return visit(items<TensorBase>());
    case Kind::OptionalTensorList: return visit(items<std::optional<TensorBase>>());
    default: return visit(items<char>());
  }
}

void Value::own() {
  if (kind_ != Kind::Tensor) {
    visit_items([&]<class Item>(ArrayRef<Item> borrowed) {
      Item* copy = pool::Allocator<Item>().allocate(size_);
      std::uninitialized_copy(borrowed.begin(), borrowed.end(), copy);
      items_ = copy;
    });
  } else if (tensor_.defined()) {
    tensor_.impl()->retain();
  }
  owns_ = true;
}

void Value::free_items() noexcept {
  visit_items([]<class Item>(ArrayRef<Item> owned) {
    std::destroy(owned.begin(), owned.end());
    pool::Allocator<Item>().deallocate(const_cast<Item*>(owned.data()), owned.size());
  });
}

void Value::fail_kind() const { fail("the boxed value {} is not of the type that was asked for", *this); }

Value Value::from_literal(const Literal& literal, Type type) {
  if (literal.kind == Literal::Kind::None) return {};
  switch (type.base) {
    case BaseType::Tensor:
      return type.optional_items ? Value(ArrayRef<std::optional<TensorBase>>()) : ArrayRef<TensorBase>();
    case BaseType::Int: return type.list ? list_of<int64_t>(literal) : literal.number;
    case BaseType::Float: return type.list ? list_of<double>(literal) : literal.number.to<double>();
    case BaseType::Bool: return type.list ? list_of<bool>(literal) : literal.number;
    case BaseType::Scalar: return literal.number;
    case BaseType::String: return std::string_view(literal.text);
    case BaseType::ScalarType: return parse_scalar_type(literal.text).value_or(kFloat);
    case BaseType::Layout: return kStrided;
    case BaseType::MemoryFormat: return parse_memory_format(literal.text).value_or(MemoryFormat::Contiguous);
    case BaseType::Device: return Device(literal.text);
  }
  return {};
}

std::uint32_t Value::accepted_kinds(Type type) {
  // In the order of BaseType.
  static constexpr std::array kOne{kinds_of<TensorBase>(), kinds_of<int64_t>(), kinds_of<double>(),
                                   kinds_of<bool>(),       kinds_of<Scalar>(),  kinds_of<std::string_view>(),
                                   kinds_of<ScalarType>(), kinds_of<Layout>(),  kinds_of<MemoryFormat>(),
                                   kinds_of<Device>()};
  static constexpr std::array kMany{Kind::TensorList, Kind::IntList, Kind::FloatList, Kind::BoolList};
  if (type.optional_items) return bits_of(Kind::OptionalTensorList);
  const auto base = static_cast<std::size_t>(type.base);
  return (type.list ? bits_of(kMany.at(base)) : kOne.at(base)) | (type.optional ? bits_of(Kind::None) : 0);
}

template <std::same_as<Value> T>
std::string to_string(const T& boxed) {
  const Value& value = boxed;
  using enum Value::Kind;
  switch (value.kind()) {
    case None: return "None";
    case Tensor: return summary(value.to<TensorBase>());
    case Int:
    case Float:
    case Bool: return to_string(value.to<Scalar>());
    case ScalarType: return to_string(value.to<shunt::ScalarType>());
    case Layout: return "strided";
    case MemoryFormat: return to_string(value.to<shunt::MemoryFormat>());
    case Device: return to_string(value.to<shunt::Device>());
    case String: return format("\"{}\"", value.to<std::string_view>());
    case IntList: return list_text<int64_t>(value);
    case FloatList: return list_text<double>(value);
    case BoolList: return list_text<bool>(value);
    case TensorList: return list_text<TensorBase>(value);
    case OptionalTensorList: return list_text<std::optional<TensorBase>>(value);
  }
  return "";
}
template std::string to_string(const Value&);

Values flattened(Arguments values) {
  Values flat;
  for (const Value& value : values) {
    if (value.kind() != Value::Kind::TensorList) {
      flat.push_back(value);
    } else {
      value.for_each_tensor([&](const TensorBase& item) { flat.emplace_back(item); });
    }
  }
  return flat;
}

}  // namespace shunt
