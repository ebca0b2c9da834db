#include <iterator>

#include <shunt/dispatcher/plugin.h>
#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/registry.h>
#include <shunt/dispatcher/typed_operator.h>

namespace shunt {
namespace {

template <class Action>
Registration attempt_at(Location where, const Action& action) {
  return detail::attempt([&] { return with_context(where, action); });
}

// Each Tensor& result is taken to be the next Tensor& argument.
std::string inferred_schema(std::string_view name, Signature signature) {
  const auto spell = [](std::span<const Type> types, bool named) {
    int position = 0;
    int written = 0;
    return join(types, ", ", [&](Type type) {
      const std::string text = type.written ? format("Tensor(a{}!)", written++) : to_string(type);
      return named ? format("{} _{}", text, position++) : text;
    });
  };
  return format("{}({}) -> ({})", name, spell(signature.arguments, true), spell(signature.results, false));
}

Kernel placed(Implementation implementation, DispatchKey key, Location where) {
  if (key.layer == Layer::Backend && !key.backend && key.composite == Composite::No) {
    fail("name a backend, or a composite key for all of them");
  }
  if (key.layer == Layer::Backend && implementation.kernel.boxed == nullptr) {
    fail("{} cannot fall through: nothing lies beneath it", key);
  }
  implementation.kernel.key = key;
  implementation.kernel.where = where;
  return std::move(implementation.kernel);
}

Registration add_kernel(std::string_view name, DispatchKey key, Implementation implementation, Location where,
                        bool overriding) {
  return attempt_at(where, [&] {
    Registry& registry = Registry::instance();
    Operator& op = registry.find(name);
    if (implementation.signature) check_signature(op.schema(), *implementation.signature, "the kernel");
    const Kernel& kernel = registry.add_kernel(op, placed(std::move(implementation), key, where), overriding);
    return Registration([&op, &kernel] { Registry::instance().remove_kernel(op, kernel); });
  });
}

}  // namespace

Registration& Registration::operator=(Registration&& other) noexcept {
  if (this != &other) {
    undo();
    undo_.swap(other.undo_);
  }
  return *this;
}

Registration& Registration::operator+=(Registration other) {
  undo_.insert(undo_.end(), std::make_move_iterator(other.undo_.begin()), std::make_move_iterator(other.undo_.end()));
  other.keep();
  return *this;
}

void Registration::undo() noexcept {
  for (; !undo_.empty(); undo_.pop_back()) undo_.back()();
}

Registration define_operator(std::string_view schema, OperatorTraits traits, Location where) {
  return attempt_at(where, [&] {
    Operator& op = Registry::instance().define(parse_schema(schema), std::move(traits), where);
    return Registration([&op] { Registry::instance().undefine(op); });
  });
}

Registration define_operator(std::string_view name_or_schema, DispatchKey key, Implementation kernel, Location where) {
  std::string schema(name_or_schema);
  if (schema.find('(') == std::string::npos) {
    if (!kernel.signature) fail("{}: {}: a boxed kernel has no type to infer a schema from; give one", where, schema);
    schema = inferred_schema(name_or_schema, *kernel.signature);
  }
  Registration registration = define_operator(schema, {}, where);
  registration += register_kernel(parse_schema(schema).full_name(), key, std::move(kernel), where);
  return registration;
}

Registration register_kernel(std::string_view name, DispatchKey key, Implementation kernel, Location where) {
  return add_kernel(name, key, std::move(kernel), where, false);
}

Registration override_kernel(std::string_view name, DispatchKey key, Implementation kernel, Location where) {
  return add_kernel(name, key, std::move(kernel), where, true);
}

Registration register_fallback(DispatchKey key, Implementation kernel, SchemaFilter filter, Location where) {
  return attempt_at(where, [&] {
    if (kernel.signature) fail("a fallback serves every signature, so it must be void(Call, Arguments, Results)");
    if (key.composite != Composite::No) fail("a fallback belongs to a layer or a backend, which {} is not", key);
    const Kernel& added = Registry::instance().add_fallback(placed(std::move(kernel), key, where), filter);
    return Registration([&added] { Registry::instance().remove_fallback(added); });
  });
}

UserLayer::UserLayer(std::string_view name, LayerPlace place)
    : layer_(place == LayerPlace::AboveAutograd
                 ? Registry::instance().add_layer(name, Layer::Autograd, Layer::StandIn)
                 : Registry::instance().add_layer(name, Layer::Capture, Layer::Functionalize)) {}

UserLayer::~UserLayer() { Registry::instance().remove_layer(layer_); }

const Operator& find_typed(const char* name, Signature signature, Location where) {
  return *with_context(where, [&] {
    const Operator& op = Operator::find(name);
    check_signature(op.schema(), signature, "the handle");
    return &op;
  });
}

}  // namespace shunt
