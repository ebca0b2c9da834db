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

void check_inputs(const std::vector<Input>& inputs, TensorList given, Device device) {
  std::map<std::string_view, int64_t> symbols;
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
      auto [symbol, least, most] = input.sizes[d];
      const int64_t size = tensor.size(d);
      if (!symbol.empty() && size >= least && size <= most)
        least = most = symbols.try_emplace(input.sizes[d].symbol, size).first->second;
      if (size >= least && size <= most) continue;
      fail(
          "dimension {} of the input '{}' must be {}, but is {}", d, input.name,
          least == most ? to_string(least) : (size < least ? format("at least {}", least) : format("at most {}", most)),
          size);
    }
  }
}

Tensor tensor_of(const Scalar& number, ScalarType floating, Device device) {
  return scalar_tensor(number, TensorOptions(number.is_floating() ? floating : number.type()).device(device));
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

  std::vector<Value> slots;

 private:
  const Value& value_of(const Item& item) const { return item.slot ? slots[*item.slot] : item.constant; }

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
      const auto is_floating = [](const Value& other) {
        return other.is_tensor() && other.to<Tensor>().is_floating_point();
      };
      const auto other = std::ranges::find_if(arguments, is_floating);
      arguments[i] = tensor_of(arguments[i].to<Scalar>(),
                               other != arguments.end() ? other->to<Tensor>().dtype() : kFloat, device_);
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
  for (const Listing::Named& output : listing.outputs) {
    const Value& value = run.slots[output.slot];
    outputs.push_back(value.is_tensor() ? value.to<Tensor>() : tensor_of(value.to<Scalar>(), kDouble, device_));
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
