#include <algorithm>
#include <cstdlib>
#include <utility>

#include <shunt/dispatcher/backend.h>
#include <shunt/dispatcher/registry.h>
#include <shunt/dispatcher/trace.h>

namespace shunt {
namespace {

void report_missing(Call call, Arguments arguments, Results /*results*/) {
  const KeySet keys = keys_of(arguments);
  const DispatchKey key(keys.has(Layer::NestedTensor) ? Layer::NestedTensor : Layer::Backend, keys.backend());
  unsupported("there is no kernel for {}; `shunt explain {}` shows those that exist", key, call.op().name());
}

void report_withdrawn(Call /*call*/, Arguments /*arguments*/, Results /*results*/) {
  unsupported("the operator is no longer defined: the Registration of its definition has ended");
}

void report_undefined(Call call, Arguments arguments, Results /*results*/) {
  std::size_t index = 0;
  while (!keys_of(arguments.subspan(index, 1)).has(Layer::Undefined)) ++index;
  fail("the argument '{}' is an undefined tensor", call.op().schema().arguments[index].name);
}

bool traced_by_environment() {
  const char* setting = std::getenv("SHUNT_TRACE");  // NOLINT(concurrency-mt-unsafe): read once, while loading.
  return setting != nullptr && *setting != '\0' && std::string_view(setting) != "0";
}

constexpr std::size_t slot(Layer layer) { return static_cast<std::size_t>(layer); }

}  // namespace

Registry::Registry()
    : tracing_(traced_by_environment()),
      missing_{.boxed = report_missing, .is_missing = true},
      withdrawn_{.boxed = report_withdrawn},
      undefined_{.boxed = report_undefined} {
  layer_names_[slot(Layer::Backend)] = "Backend";
  layer_names_[slot(Layer::NestedTensor)] = "NestedTensor";
  layer_names_[slot(Layer::Capture)] = "Capture";
  layer_names_[slot(Layer::Functionalize)] = "Functionalize";
  layer_names_[slot(Layer::InplaceOrView)] = "InplaceOrView";
  layer_names_[slot(Layer::Autograd)] = "Autograd";
  layer_names_[slot(Layer::StandIn)] = "StandIn";
}

Registry& Registry::instance() {
  static auto* const registry = new Registry;  // Never destroyed: static registrations and threads may outlive it.
  return *registry;
}

Operator& Registry::define(Schema schema, OperatorTraits traits, Location where) {
  const auto guard = lock();
  Operator*& op = by_name_[schema.full_name()];
  if (op != nullptr && op->defined_) {
    fail("{} is defined already, at {}; choose another name or overload name", op->name(), op->where_);
  }
  // Under an unchanged schema it is the same operator again, and handles to it work again.
  if (op == nullptr || to_string(op->schema()) != to_string(schema)) op = &operators_.emplace_back(std::move(schema));
  op->defined_ = true;
  op->where_ = where;
  op->traits_ = &traits_.emplace_back(std::move(traits));
  resolve(*op);
  return *op;
}

void Registry::undefine(Operator& op) {
  const auto guard = lock();
  op.defined_ = false;
  resolve(op);
}

Operator& Registry::find(std::string_view name) const {
  const auto guard = lock();
  name = without_builtin_namespace(name);
  if (const auto found = by_name_.find(name); found != by_name_.end() && found->second->defined_) return *found->second;
  std::vector<std::string> names;
  std::vector<std::string> overloads;
  for (const Operator* op : operators()) {
    names.push_back(op->name());
    if (op->schema().name == name.substr(0, name.find('.'))) overloads.push_back(op->name());
  }
  if (!overloads.empty()) unsupported("there is no operator '{}'; its overloads are {}", name, join(overloads));
  unsupported("there is no operator '{}'{}", name, suggestion(name, names));
}

std::vector<const Operator*> Registry::operators() const {
  const auto guard = lock();
  std::vector<const Operator*> defined;
  for (const auto& [name, op] : by_name_) {
    if (op->defined_) defined.push_back(op);
  }
  return defined;
}

const Kernel& Registry::add_kernel(Operator& op, Kernel kernel, bool overriding) {
  const auto guard = lock();
  const auto present = std::ranges::find(op.kernels_, kernel.key, &Kernel::key);
  if (present != op.kernels_.end() && !overriding) {
    fail("{} has a kernel for {} already, from {}; to replace it on purpose, use override_kernel", op.name(),
         kernel.key, (*present)->where);
  }
  const Kernel& added = kernels_.emplace_back(std::move(kernel));
  op.kernels_.push_back(&added);
  resolve(op);
  return added;
}

void Registry::remove_kernel(Operator& op, const Kernel& kernel) {
  const auto guard = lock();
  std::erase(op.kernels_, &kernel);
  resolve(op);
}

const Kernel& Registry::add_fallback(Kernel kernel, Filter filter) {
  const auto guard = lock();
  for (const Fallback& present : fallbacks_) {
    if (present.kernel->key != kernel.key) continue;
    fail("{} has a fallback already, from {}; end that registration first", kernel.key, present.kernel->where);
  }
  kernel.is_fallback = true;
  const Kernel& added = kernels_.emplace_back(std::move(kernel));
  fallbacks_.push_back({&added, filter});
  resolve_all();
  return added;
}

void Registry::remove_fallback(const Kernel& kernel) {
  const auto guard = lock();
  std::erase_if(fallbacks_, [&](const Fallback& fallback) { return fallback.kernel == &kernel; });
  resolve_all();
}

const Kernel* Registry::serving_kernel(const Operator& op, Cell cell) const {
  const auto guard = lock();
  return shunt::resolve(cell, op.kernels_, fallbacks_for(op));
}

const Kernel* Registry::composite_kernel(const Operator& op) const {
  const auto guard = lock();
  return composite_of(op.kernels_);
}

const Kernel* composite_kernel(const Operator& op) { return Registry::instance().composite_kernel(op); }

const Kernel* serving_kernel(const Operator& op, Cell cell) { return Registry::instance().serving_kernel(op, cell); }

Layer Registry::add_layer(std::string_view name, Layer above, Layer beneath) {
  const auto guard = lock();
  check_new_key_name(name);
  std::size_t free = slot(beneath);
  while (free - 1 > slot(above) && layer_names_[free - 1].empty()) --free;
  if (free == slot(beneath)) {
    fail("cannot add the layer '{}': there is room for {} in that place", name, slot(beneath) - slot(above) - 1);
  }
  layer_names_[free] = name;
  return static_cast<Layer>(free);
}

void Registry::remove_layer(Layer layer) {
  const auto guard = lock();
  layer_names_[slot(layer)].clear();
  // The next layer to get this number must not inherit kernels.
  std::erase_if(fallbacks_, [&](const Fallback& fallback) { return fallback.kernel->key.layer == layer; });
  for (Operator& op : operators_) {
    std::erase_if(op.kernels_, [&](const Kernel* kernel) { return kernel->key.layer == layer; });
  }
  resolve_all();
}

std::string Registry::layer_name(Layer layer) const {
  const auto guard = lock();
  return layer_names_.at(slot(layer));
}

std::vector<Layer> Registry::layers() const {
  const auto guard = lock();
  std::vector<Layer> named;
  for (std::size_t i = 0; i < kMaxLayers; ++i) {
    if (!layer_names_[i].empty()) named.push_back(static_cast<Layer>(i));
  }
  return named;
}

void Registry::set_tracing(bool on) {
  const auto guard = lock();
  if (tracing_.exchange(on) != on) resolve_all();
}

void Registry::resolve_all() {
  const auto guard = lock();
  for (Operator& op : operators_) resolve(op);
}

std::vector<const Kernel*> Registry::fallbacks_for(const Operator& op) const {
  std::vector<const Kernel*> kernels;
  for (const Fallback& fallback : fallbacks_) {
    if (fallback.filter == nullptr || fallback.filter(op.schema())) kernels.push_back(fallback.kernel);
  }
  return kernels;
}

const Operator::Row& Registry::build_row(const Operator& op, std::size_t index) {
  const auto guard = lock();
  if (op.rows_[index] == nullptr) {
    Operator::Row& row = rows_.emplace_back();
    fill_row(row, op, index);
    op.rows_[index] = &row;
  }
  return *op.rows_[index];
}

void Registry::resolve(const Operator& op) {
  for (std::size_t index = 0; index < op.rows_.size(); ++index) {
    if (Operator::Row* row = op.rows_[index]) fill_row(*row, op, index);
  }
  // Last, so that whoever looked up a kernel meanwhile sees a change.
  ++generation;
}

// Slots are written before the mask, and one that leaves the mask keeps its kernel. So whichever mask a
// concurrent call has read, the slot that it picks holds a kernel that was right before the change or is after it.
void Registry::fill_row(Operator::Row& row, const Operator& op, std::size_t index) {
  const auto backend = static_cast<Backend>(index / 2);
  const bool nested = index == Operator::row_index(backend, true);
  const std::vector<const Kernel*> fallbacks = fallbacks_for(op);
  KeySet mask;
  const auto fill = [&](Layer layer, const Kernel* kernel) {
    row.slots[slot(layer)].store(kernel, std::memory_order_release);
    mask |= layer;
  };
  fill(Layer::Undefined, &undefined_);
  for (const Layer layer : layers()) {
    const Kernel* kernel = op.defined_ ? shunt::resolve({layer, backend, nested}, op.kernels_, fallbacks) : nullptr;
    if (kernel != nullptr) {
      fill(layer, for_slot(kernel));
    } else if (layer == Layer::Backend || (layer == Layer::NestedTensor && nested)) {
      fill(layer, op.defined_ ? &missing_ : &withdrawn_);
    }
  }
  row.mask.store(mask, std::memory_order_release);
}

// Tracing changes the tables and not the calls, so it costs nothing when it is off.
const Kernel* Registry::for_slot(const Kernel* kernel) {
  if (!tracing_) return kernel;
  const Kernel*& wrapper = traced_[kernel];
  if (wrapper == nullptr) wrapper = &kernels_.emplace_back(traced(*kernel));
  return wrapper;
}

}  // namespace shunt
