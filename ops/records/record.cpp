#include <shunt/ops/nested/rules.h>
#include <shunt/ops/records/destination.h>
#include <shunt/ops/records/origin.h>
#include <shunt/ops/records/record.h>

namespace shunt {
namespace {

void store(const Tensor& result, Tensor& target) {
  check_destination(result.spec(), target, Overwrites::Nothing);
  target.copy_(result);
}

void compute_then_copy_to_self(Call call, Arguments arguments, Results results) {
  Tensor self = arguments[0].unchecked<Tensor>();
  store(result_for_self(call, arguments), self);
  results[0] = self;
}

void compute_then_copy_to_out(Call call, Arguments arguments, Results results) {
  const Arguments inputs = arguments.first(arguments.size() - results.size());
  const Values computed = (*call.op().traits().origin)(inputs);
  for (std::size_t i = 0; i < results.size(); ++i) {
    Tensor out = arguments[inputs.size() + i].unchecked<Tensor>();
    resize_if_empty(out, computed[i].to<Tensor>().geometry());
    store(computed[i].to<Tensor>(), out);
    results[i] = out;
  }
}

}  // namespace

Forms::Forms(const Record& record, std::any rule) : where(record.where) {
  const auto define = [&](std::string_view schema, OperatorTraits traits) -> const Operator* {
    if (schema.empty()) return nullptr;
    registration += define_operator(schema, std::move(traits), where);
    return &Operator::find(schema.substr(0, schema.find('(')));
  };
  const std::string doc(record.doc);
  op = define(record.schema, {doc, {record.samples.begin(), record.samples.end()}, nullptr, std::move(rule)});
  inplace = define(record.inplace, {doc, {}, op});
  out = define(record.out, {doc, {}, op});
  copy = define(record.copy, {doc, {}, op});
  scatter = define(record.scatter, {doc, {}, op});
  add_nested(record.nested);
}

void Forms::add_nested(NestedRule rule) {
  const auto lower = [&](const Operator* form, Implementation kernel) {
    if (form != nullptr)
      registration += register_kernel(form->name(), Composite::ImplicitNested, std::move(kernel), where);
  };
  if (rule == NestedRule::None) return;
  if (rule != NestedRule::Own) lower(op, nested::kernel_for(rule));
  lower(copy, nested::view_then_copy);
  // A view's in-place form changes no elements.
  if (copy == nullptr)
    lower(inplace, rule == NestedRule::Pointwise ? nested::lower_pointwise_in_place : nested::compute_then_assign);
}

void Forms::add(const Operator* form, DispatchKey key, Implementation kernel) {
  // A derivative is in terms of operators, which refuse what they cannot take.
  kernel.kernel.dense_only = key.layer != Layer::Autograd;
  if (form != nullptr) registration += register_kernel(form->name(), key, std::move(kernel), where);
}

void Forms::add_derivatives(const Record& record) {
  const auto add_under = [&](DispatchKey key, const std::optional<autograd::Derivative>& derivative) {
    if (!derivative) return;
    const Implementation recording = autograd::recording_kernel(*derivative);
    add(op, key, recording);
    if (!key.nested) add(inplace, key, recording);
  };
  add_under(Layer::Autograd, record.derivative);
  add_under({Layer::Autograd, std::nullopt, true}, record.nested_derivative);
  add(out, Layer::Autograd, autograd::refuse_gradients);
}

Registration register_through_origin(std::string_view form, Location where) {
  const bool is_inplace = Operator::find(form).schema().arguments[0].type.written;
  Implementation kernel(is_inplace ? compute_then_copy_to_self : compute_then_copy_to_out);
  kernel.kernel.dense_only = true;
  return register_kernel(form, Composite::ExplicitNonFunctional, std::move(kernel), where);
}

Registration define_record(const Record& record) {
  Forms forms(record, {});
  forms.add_derivatives(record);
  forms.add(forms.inplace, Composite::Implicit, compute_then_copy_to_self);
  // It may resize the user's tensor, which no operator does.
  forms.add(forms.out, Composite::ExplicitNonFunctional, compute_then_copy_to_out);
  forms.add(forms.out, Layer::Functionalize, compute_then_copy_to_out);
  return std::move(forms.registration);
}

}  // namespace shunt
