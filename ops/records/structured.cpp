#include <list>

#include <shunt/dispatcher/plugin.h>
#include <shunt/dispatcher/registry.h>
#include <shunt/ops/functionalize/layer.h>
#include <shunt/ops/records/fill.h>
#include <shunt/ops/records/structured.h>

namespace shunt {
namespace {

Registration register_forms(const StructuredForms& forms, Location where) {
  const Adapters& adapters = *forms.adapters;
  const auto state = std::make_shared<const StructuredForms>(forms);
  Registration registration = register_kernel(forms.op->name(), forms.backend, adapters.op(state), where);
  if (forms.inplace != nullptr) {
    registration += register_kernel(forms.inplace->name(), forms.backend, adapters.inplace(state), where);
  }
  if (forms.out != nullptr)
    registration += register_kernel(forms.out->name(), forms.backend, adapters.out(state), where);
  return registration;
}

const StructuredForms* structured_forms(const Operator& op) {
  const auto* shared = std::any_cast<std::shared_ptr<StructuredForms>>(&op.traits().rule);
  return shared != nullptr ? shared->get() : nullptr;
}

StructuredForms forms_to_fill(std::string_view name, Backend backend, Location where) {
  const StructuredForms* described = structured_forms(*with_context(where, [&] { return &Operator::find(name); }));
  if (described == nullptr)
    fail("{}: {} has no shape rule, so its kernel makes its own results; use register_kernel", where, name);
  StructuredForms forms = *described;
  forms.backend = backend;
  return forms;
}

// A backend's way to make pointwise kernels.
struct PointwiseFamily {
  Registration serve(StructuredForms forms) const {
    if (forms.element.empty()) return {};
    const Kernel* present = serving_kernel(*forms.op, {Layer::Backend, backend});
    if (present != nullptr && !present->is_fallback && present->key == backend) return {};
    forms.pointwise_fill = make(*forms.op, forms.element);
    forms.backend = backend;
    return register_forms(forms, where);
  }

  Backend backend;
  PointwiseMaker make;
  Location where;
};

// Under the registry's lock.
std::list<PointwiseFamily>& pointwise_families() {
  static auto* const families = new std::list<PointwiseFamily>;  // Never destroyed, as the registry is not.
  return *families;
}

}  // namespace

bool has_shape_rule(const Operator& op) { return structured_forms(op) != nullptr; }

bool is_pointwise(const Operator& op) { return has_shape_rule(op) && !structured_forms(op)->element.empty(); }

bool transfers(const Operator& op) { return has_shape_rule(op) && structured_forms(op)->transfers; }

Overwrites overwrites(const Operator& op) {
  return has_shape_rule(op) ? structured_forms(op)->overwrites : Overwrites::Nothing;
}

BoxedFill fill_of(Call call) {
  const StructuredForms* described = structured_forms(call.op());
  if (described == nullptr || call.kernel().typed != described->adapters->op({}).kernel.typed) return {};
  return [&forms = call.state<StructuredForms>()](Arguments all) { forms.adapters->fill(forms, all); };
}

Registration define_structured(const Record& record, ErasedFunction rule, const Adapters& adapters) {
  const auto lock = Registry::instance().lock();
  const auto structured = std::make_shared<StructuredForms>();
  Forms forms(record, structured);
  *structured = {forms.op,          forms.inplace,  forms.out,        &adapters,
                 record.overwrites, record.element, record.transfers, rule};
  forms.registration += register_forms(*structured, record.where);
  for (const PointwiseFamily& family : pointwise_families()) forms.registration += family.serve(*structured);
  forms.add_derivatives(record);
  if (forms.inplace != nullptr) forms.add(forms.inplace, Layer::InplaceOrView, adapters.inplace_bookkeeping({}));
  // Without a fill these kernels only check, and as the CPU's they leave devices to the call that follows.
  const auto checking = std::make_shared<StructuredForms>(*structured);
  checking->backend = Backend::CPU;
  if (forms.inplace != nullptr)
    forms.add(forms.inplace, Layer::Functionalize, functionalization::through_origin(adapters.inplace(checking)));
  if (forms.out != nullptr)
    forms.add(forms.out, Layer::Functionalize, functionalization::through_origin(adapters.out(checking)));
  return std::move(forms.registration);
}

Registration register_fill(std::string_view name, Backend backend, ErasedFunction fill, Signature signature,
                           Location where) {
  return detail::attempt([&] {
    StructuredForms forms = forms_to_fill(name, backend, where);
    Schema expected = forms.op->schema();
    expected.arguments.insert(expected.arguments.end(), expected.results.size(), {.name = "result"});
    expected.results.clear();
    check_signature(expected, signature, format("the kernel at {}", where));
    forms.fill = fill;
    return register_forms(forms, where);
  });
}

Registration register_boxed_fill(std::string_view name, Backend backend, BoxedFill fill, Location where) {
  return detail::attempt([&] {
    StructuredForms forms = forms_to_fill(name, backend, where);
    forms.boxed_fill = std::move(fill);
    return register_forms(forms, where);
  });
}

Registration register_pointwise(Backend backend, PointwiseMaker make, Location where) {
  const auto lock = Registry::instance().lock();
  const auto family = pointwise_families().insert(pointwise_families().end(), {backend, make, where});
  Registration all([family] {
    const auto lock = Registry::instance().lock();
    pointwise_families().erase(family);
  });
  for (const Operator* op : Operator::all()) {
    if (is_pointwise(*op)) all += family->serve(*structured_forms(*op));
  }
  return all;
}

Device checked_result_device(const StructuredForms& forms, Arguments arguments) {
  const Device device = result_device(arguments, forms.backend, forms.transfers);
  if (forms.backend == Backend::Meta && !device.is_meta())
    unsupported("a tensor on meta has no data to bring to {}", device);
  return device;
}

}  // namespace shunt
