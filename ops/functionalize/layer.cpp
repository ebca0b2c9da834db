#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/_to_copy.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/functionalize/contents.h>
#include <shunt/ops/functionalize/functional_form.h>
#include <shunt/ops/functionalize/layer.h>
#include <shunt/ops/nested/handle.h>
#include <shunt/ops/records/fill.h>

namespace shunt::functionalization {
namespace {

Tensor restrided(const Tensor& value, const TensorBase& eager) {
  if (eager.keys().has(Layer::Functionalize) || overlaps_itself(eager.geometry())) return value;
  const LocalKeysGuard no_layers({.included = {}, .excluded = {}});
  return allocate({{eager.sizes(), eager.strides()}, value.dtype()}, value.device()).copy_(value.detach());
}

// The arguments with values in the place of the user's tensors.
struct Unwrapped {
  // A kernel without a shape rule may count on the strides that its caller arranged.
  Unwrapped(const Operator& op, Arguments arguments) {
    values.reserve(arguments.size());
    for (const Value& argument : arguments) {
      values.push_back(argument.map_tensors([&](const TensorBase& tensor) {
        Tensor value = read(tensor);
        if (!value.is_same(tensor) && value.strides() != tensor.strides() && !has_shape_rule(op))
          value = restrided(value, tensor);
        laid_out_as_eager = laid_out_as_eager && (value.is_same(tensor) || value.strides() == tensor.strides());
        return value;
      }));
    }
  }

  Values values;
  bool laid_out_as_eager = true;
};

// A trace counts as one.
bool on_functional_backend(Arguments arguments) {
  return keys_of(arguments).has(Layer::Functionalize) || is_on(Layer::Capture);
}

Call bottom_of(const Operator& op, Arguments arguments) {
  return op.route(keys_of(arguments), KeySet::beneath(Layer::Capture));
}

bool is_explicit_composite(Call call) { return call.kernel().key.composite == Composite::Explicit; }

// Laid out as the value is.
Tensor wrap_as_it_lies(const TensorBase& value) {
  if (!value.defined()) return {};
  return nested::with_dense(value, [](const Tensor& dense) { return wrap(dense, dense.geometry()); });
}

// Turns results into tensors for the user. Where the values' strides were not eager's, Meta tells what eager gives.
void wrap_results(const Operator& op, Arguments arguments, bool laid_out_as_eager, Results results) {
  if (laid_out_as_eager && !on_functional_backend(arguments)) return;
  // A kernel for nested tensors lays its results out in one way, whatever the strides.
  if (keys_of(arguments).has(Layer::NestedTensor)) {
    for (Value& result : is_on(Layer::Capture) ? results : Results()) result.replace_tensors(wrap_as_it_lies);
    return;
  }
  Values eager(results.size());
  const bool described = run_on_meta(op, MetaTwins()(arguments), eager);
  for (std::size_t i = 0; i < results.size(); ++i) {
    pool::Vector<const Geometry*> geometries;
    eager[i].for_each_tensor([&](const TensorBase& twin) { geometries.push_back(&twin.geometry()); });
    std::size_t next = 0;
    results[i].replace_tensors([&](const TensorBase& value) {
      const Geometry& geometry = described ? *geometries.at(next++) : value.geometry();
      return value.defined() ? wrap(as_tensor(value), geometry) : Tensor();
    });
  }
}

void run_pure(Call call, Arguments arguments, Results results) {
  const ExcludeGuard on_values(kUserLayers);
  const Unwrapped unwrapped(call.op(), arguments);
  call.redispatch(unwrapped.values, results);
  wrap_results(call.op(), arguments, unwrapped.laid_out_as_eager, results);
}

// For a mutating operator of which only the schema is known.
void run_functional_form(Call call, Arguments arguments, Results results) {
  const Schema& schema = call.op().schema();
  const Operator& form = functional_form(call.op());
  check_written_arguments_are_apart(schema, arguments);
  const ExcludeGuard on_values(kUserLayers);
  const Unwrapped unwrapped(call.op(), arguments);
  Values computed(form.schema().results.size());
  form.route(keys_of(unwrapped.values), call.beneath()).run(unwrapped.values, computed);

  // It returns the results that are not arguments, and then the new values of the written arguments.
  std::size_t next = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (schema.results[i].type.written) {
      results[i] = arguments[schema.aliased_argument(i).value_or(0)];
    } else {
      results[i] = computed[next++].map_tensors(wrap_as_it_lies);
    }
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!schema.arguments[i].type.written) continue;
    const TensorList values = computed[next++].to<TensorList>();
    std::size_t item = 0;
    arguments[i].for_each_tensor([&](const TensorBase& target) { write(target, values[item++]); });
  }
}

void functionalize(Call call, Arguments arguments, Results results) {
  const Schema& schema = call.op().schema();
  const bool annotated = schema.has_aliases();
  if (annotated || on_functional_backend(arguments)) {
    // A composite, or a view with a kernel of its own, runs on the user's tensors, and its calls come back here.
    const Call bottom = bottom_of(call.op(), arguments);
    if (annotated && !schema.mutates() && bottom.kernel().is_fallback) {
      unsupported("on a functional backend, an operator that returns a view needs a `view` rule or a composite kernel");
    }
    if (is_explicit_composite(bottom) || (annotated && !schema.mutates())) return bottom.run(arguments, results);
  }
  (annotated ? run_functional_form : run_pure)(call, arguments, results);
}

void run_origin_and_write(Call call, Arguments arguments, Results results) {
  const Operator& origin = *call.op().traits().origin;
  const std::size_t inputs = origin.schema().arguments.size();
  const Arguments targets = inputs == arguments.size() ? arguments.first(1) : arguments.subspan(inputs);

  Call(call.op(), call.state<Kernel>()).run(arguments, results);

  const Arguments given = arguments.first(inputs);
  Values computed(results.size());
  const Call bottom = bottom_of(origin, given);
  const bool is_composite = on_functional_backend(given) && is_explicit_composite(bottom);
  if (is_composite) bottom.run(given, computed);
  const ExcludeGuard on_values(kUserLayers);
  if (is_composite) {
    for (Value& result : computed) result.replace_tensors(read);
  } else {
    const Unwrapped unwrapped(origin, given);
    origin.route(keys_of(unwrapped.values), call.beneath()).run(unwrapped.values, computed);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto& target = targets[i].unchecked<Tensor>();
    const auto& value = computed[i].unchecked<Tensor>();
    if (value.device() != target.device())
      fail("the result is on {}, but its target on {}", value.device(), target.device());
    write(target, value.dtype() == target.dtype() ? value : _to_copy(value, target.dtype()));
  }
}

}  // namespace

Implementation through_origin(Implementation check) {
  return {run_origin_and_write, std::make_shared<const Kernel>(std::move(check.kernel))};
}

Registration register_functionalize() { return register_fallback(Layer::Functionalize, functionalize); }

}  // namespace shunt::functionalization
