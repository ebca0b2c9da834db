#include <algorithm>

#include <nlohmann/json.hpp>

#include <shunt/graph/models/archive.h>
#include <shunt/graph/models/listing.h>
#include <shunt/graph/models/model.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/scalar_tensor.h>

namespace shunt {
namespace {

using namespace exported;

using Symbols = std::map<std::string_view, int64_t>;

// The first size with a symbol settles its value.
std::optional<std::string> broken_rule(const Input::Size& allowed, int64_t size, Symbols& symbols) {
  const auto size_for = [&](int64_t value) { return (allowed.factor * value) + allowed.offset; };
  const int64_t value = (size - allowed.offset) / allowed.factor;
  if (allowed.symbol.empty()) return size == allowed.least ? std::nullopt : std::optional(to_string(allowed.least));
  if (value < allowed.least) return format("at least {}", size_for(allowed.least));
  if (value > allowed.most) return format("at most {}", size_for(allowed.most));
  const int64_t settled = symbols.try_emplace(allowed.symbol, value).first->second;
  return size == size_for(settled) ? std::nullopt : std::optional(to_string(size_for(settled)));
}

void check_inputs(const std::vector<Input>& inputs, TensorList given, Device device) {
  Symbols symbols;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    const Tensor& tensor = given[i];
    if (!tensor.defined() || tensor.is_nested() || tensor.dim() != std::ssize(input.sizes) ||
        (!input.is_number && tensor.dtype() != input.dtype))
      fail("the input '{}' must be {} with {} dimensions, but is {}", input.name, input.dtype, input.sizes.size(),
           summary(tensor));
    if (!input.is_number && tensor.device() != device)
      fail("the model is on {}, but its input '{}' is on {}", device, input.name, tensor.device());
    for (int64_t d = 0; d < tensor.dim(); ++d) {
      const Input::Size& allowed = input.sizes[d];
      if (const auto rule = broken_rule(allowed, tensor.size(d), symbols))
        fail("dimension {} of the input '{}' must be {}, but is {}", d, input.name, *rule, tensor.size(d));
    }
  }
}

// One call of a model.
class Run {
 public:
  Run(Slot count, Device device) : slots(count), device_(device) {}

  void execute(const Step& step) {
    Values arguments;
    for (std::size_t i = 0; i < step.arguments.size(); ++i)
      arguments.push_back(
          value_of(step.arguments[i], step.op != nullptr ? step.op->schema().arguments[i].type : Type{BaseType::Int}));
    if (step.op != nullptr) wrap_numbers(step, arguments);
    const AutoGradMode mode(GradMode::is_enabled() && !step.no_grad);
    const Values results = flattened(step.op != nullptr ? (*step.op)(arguments) : Values{step.function(arguments)});
    if (results.size() < step.results.size())
      fail("it gave {} results, and not {}", results.size(), step.results.size());
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      if (step.results[i]) slots[*step.results[i]] = results[i];
    }
    for (const Slot slot : step.last_reads) slots[slot] = {};
  }

  const Value& value_of(const Item& item) const { return item.slot ? slots[*item.slot] : item.constant; }

  std::vector<Value> slots;

 private:
  template <class T>
  Value list_of(const std::vector<Item>& items) const {
    const auto values = std::make_unique<T[]>(items.size());  // T may be bool.
    std::ranges::transform(items, values.get(), [&](const Item& item) { return value_of(item).to<T>(); });
    return ArrayRef<T>(values.get(), items.size());
  }

  Value value_of(const Argument& argument, Type type) const {
    if (type.base == BaseType::Device) return device_;
    if (!argument.is_list) return value_of(argument.items[0]).borrowed();
    if (type.is_tensor())
      return type.optional_items ? list_of<std::optional<Tensor>>(argument.items) : list_of<Tensor>(argument.items);
    if (type.base == BaseType::Float) return list_of<double>(argument.items);
    return type.base == BaseType::Bool ? list_of<bool>(argument.items) : list_of<int64_t>(argument.items);
  }

  // Where no overload takes the number, it becomes a tensor that does not widen the result.
  void wrap_numbers(const Step& step, Values& arguments) const {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!step.arguments[i].is_number || !step.op->schema().arguments[i].type.is_tensor()) continue;
      const auto number = arguments[i].to<Scalar>();
      const auto decides = [&](const Value& other) {
        if (!other.is_tensor()) return false;
        const auto& tensor = other.to<Tensor>();
        return tensor.is_floating_point() || (!number.is_floating() && tensor.dim() == 0 && tensor.dtype() != kBool);
      };
      const auto other = std::ranges::find_if(arguments, decides);
      const ScalarType own = number.is_floating() ? kFloat : number.type();
      arguments[i] =
          scalar_tensor(number, device(device_).dtype(other != arguments.end() ? other->to<Tensor>().dtype() : own));
    }
  }

  Device device_;
};

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& all) {
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &Named::name);
  return names;
}

}  // namespace

Model::Model(const std::filesystem::path& path) {
  with_context(path.string(), [&] {
    const Archive archive(path);
    Listing listing = read_listing(JsonReader(archive.program()));
    refine(listing);
    state_ = archive.state();
    for (const Listing::Named& part : listing.state) {
      if (!state_.contains(part.name)) fail("it lacks the tensor '{}'", part.name);
    }
    listing_ = std::make_shared<const Listing>(std::move(listing));
  });
}

std::vector<Tensor> Model::operator()(TensorList inputs) const {
  const Listing& listing = *listing_;
  if (inputs.size() != listing.inputs.size())
    fail("the model takes {}, but got {} tensors", join(input_names()), inputs.size());
  check_inputs(listing.inputs, inputs, device_);
  Run run(listing.slots, device_);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    run.slots[listing.inputs[i].slot] = listing.inputs[i].is_number ? Value(inputs[i].item()) : Value(inputs[i]);
  for (const auto& [name, slot] : listing.state) run.slots[slot] = state_.at(name);
  for (const Step& step : listing.steps) {
    try {
      run.execute(step);
    } catch (const Error& error) {
      throw Error(error.kind(),
                  format("the model's call {}, of {}: {}", &step - listing.steps.data(), step.name, error.what()));
    }
  }
  // A value may be a view of another target.
  std::vector<Tensor> values;
  const auto detached = [&](Slot slot) { return run.slots[slot].to<Tensor>().detach(); };
  for (const Listing::Update& update : listing.updates)
    values.push_back(listing.updates.size() > 1 ? detached(update.value).clone() : detached(update.value));
  for (std::size_t i = 0; i < values.size(); ++i) detached(listing.updates[i].target).copy_(values[i]);
  std::vector<Tensor> outputs;
  for (const Listing::Output& output : listing.outputs) {
    const Value& value = run.value_of(output.item);
    outputs.push_back(value.is_tensor()
                          ? value.to<Tensor>()
                          : scalar_tensor(value.to<Scalar>(), dtype(value.to<Scalar>().type()).device(device_)));
  }
  return outputs;
}

NamedTensors Model::operator()(const NamedTensors& inputs) const {
  const std::vector<std::string> names = input_names();
  for (const auto& [name, tensor] : inputs) {
    if (std::ranges::count(names, name) == 0)
      fail("the model has no input '{}' among {}{}", name, join(names), suggestion(name, names));
  }
  std::vector<Tensor> ordered;
  for (const std::string& name : names) {
    if (!inputs.contains(name)) fail("the input '{}' is missing; the model takes {}", name, join(names));
    ordered.push_back(inputs.at(name));
  }
  NamedTensors outputs;
  for (std::size_t i = 0; const Tensor& output : (*this)(ordered)) outputs[listing_->outputs[i++].name] = output;
  return outputs;
}

std::vector<std::string> Model::input_names() const { return names_of(listing_->inputs); }

std::vector<std::string> Model::output_names() const { return names_of(listing_->outputs); }

NamedTensors Model::parameters() const {
  NamedTensors all;
  for (const std::string& name : listing_->parameters) all[name] = state_.at(name);
  return all;
}

Model Model::to(Device device) const {
  Model moved = *this;
  if (device != device_) moved.state_ = moved_to(device, state_);
  moved.device_ = device;
  return moved;
}

}  // namespace shunt
