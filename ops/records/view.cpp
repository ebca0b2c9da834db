#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/autograd/view_nodes.h>
#include <shunt/ops/records/view.h>
#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/views/view_path.h>

namespace shunt {
namespace {

const Tensor& self_of(Arguments arguments) { return arguments[0].unchecked<Tensor>(); }

// The step of a call to any form. `tensors` says how many of its arguments come before the view's own.
Ref<const ViewStep> step_of(Call call, Arguments arguments, std::size_t tensors = 1) {
  const auto& family = call.state<ViewKernels>();
  return family.make_step(family, self_of(arguments), arguments.subspan(tensors));
}

void copy_form(Call call, Arguments arguments, Results results) {
  const auto& family = call.state<ViewKernels>();
  // Copy first, and the view exists whatever the strides were.
  const bool copies_first = family.reads == ViewReads::Strides;
  const Tensor source = copies_first ? self_of(arguments).clone(MemoryFormat::Contiguous) : self_of(arguments);
  const Tensor view = family.make_step(family, source, arguments.subspan(1))->apply(source);
  results[0] = copies_first ? twin_of(view) : view.clone(MemoryFormat::Contiguous);
}

// A copy that lies in its storage as the original does, with what is in the gaps, which `as_strided` can see.
Tensor clone_with_gaps(const Tensor& self) {
  if (std::cmp_equal(self.nbytes(), self.storage()->nbytes()) || overlaps_itself(self.geometry())) return self.clone();
  const int64_t length = whole_storage(*self.storage(), self.dtype()).geometry.sizes[0];
  return twin_of(self.as_strided(length, 1, 0).clone().as_strided(self.sizes(), self.strides(), self.storage_offset()));
}

void scatter_form(Call call, Arguments arguments, Results results) {
  const auto& source = arguments[1].unchecked<Tensor>();
  const Tensor result = clone_with_gaps(self_of(arguments));
  const Tensor window = step_of(call, arguments, 2)->apply(result);
  if (window.sizes() != source.sizes()) fail("'src' has sizes {}, but the view has {}", source.sizes(), window.sizes());
  for_each_disjoint_part(window, source, [](const Tensor& part, const Tensor& values) { part.copy_(values); });
  results[0] = result;
}

void inplace_form(Call call, Arguments arguments, Results results) {
  const Ref<const ViewStep> step = step_of(call, arguments);
  TensorImpl& self = *self_of(arguments).impl();
  const TensorSpec spec = step->describe(self.spec);
  checked_numel(spec.geometry.sizes);
  if (step->family().reads == ViewReads::Storage) check_inside_storage(spec, *self.storage);
  self.spec = spec;
  self.view_step = Ref<RefCounted>::share(const_cast<ViewStep*>(step.get()));
  self.measure();
  results[0] = arguments[0];
}

// History describes a tensor's elements by index, so it follows even while gradients are off.
void inplace_bookkeeping(Call call, Arguments arguments, Results results) {
  const Tensor& self = self_of(arguments);
  const autograd::Edge before = autograd::gradient_edge(self);
  call.redispatch(arguments, results);
  self.storage()->bump_version();
  if (before) autograd::follow_reshaping(self, before, ViewPath(*ViewStep::of(self)));
}

void record_inplace(Call call, Arguments arguments, Results results) {
  autograd::check_writable(self_of(arguments), false);
  call.redispatch(arguments, results);
}

void record_view(Call call, Arguments arguments, Results results) {
  call.redispatch(arguments, results);
  const auto& view = results[0].unchecked<Tensor>();
  autograd::record_view(view, self_of(arguments), *ViewStep::of(view));
}

void run_unrecorded(Call call, Arguments arguments, Results results) {
  const ExcludeGuard beneath(Layer::Autograd);
  call.redispatch(arguments, results);
}

void record_copy(Call call, Arguments arguments, Results results) {
  run_unrecorded(call, arguments, results);
  const auto& family = call.state<ViewKernels>();
  const Tensor& self = self_of(arguments);
  const TensorSpec copied{Geometry::contiguous(self.sizes()), self.dtype()};
  const Tensor source = family.reads == ViewReads::Strides ? make_tensor(self.device(), Ref<Storage>(), copied) : self;
  autograd::record_view(results[0].unchecked<Tensor>(), self, *family.make_step(family, source, arguments.subspan(1)));
}

void record_scatter(Call call, Arguments arguments, Results results) {
  run_unrecorded(call, arguments, results);
  autograd::record_scatter(results[0].unchecked<Tensor>(), self_of(arguments), arguments[1].unchecked<Tensor>(),
                           ViewPath(*step_of(call, arguments, 2)));
}

}  // namespace

const ViewKernels* view_family(const Operator& op) {
  const Operator& origin = op.traits().origin != nullptr ? *op.traits().origin : op;
  const auto* family = std::any_cast<std::shared_ptr<ViewKernels>>(&origin.traits().rule);
  return family != nullptr ? family->get() : nullptr;
}

void check_inside_storage(const TensorSpec& window, const Storage& storage) {
  const auto available = static_cast<int64_t>(storage.nbytes()) / element_size(window.dtype);
  if (window.geometry.extent() > available) {
    fail("{} need {} elements, but the storage has {}", window.geometry, window.geometry.extent(), available);
  }
}

TensorSpec window_inside(const Storage& storage, IntArrayRef sizes, IntArrayRef strides, int64_t offset,
                         ScalarType dtype) {
  TensorSpec window = fresh_strided(sizes, strides, dtype);
  if (offset < 0) fail("the offset cannot be negative, but got {}", offset);
  window.geometry.offset = offset;
  check_inside_storage(window, storage);
  return window;
}

Registration define_view(const Record& record, ErasedFunction rule, const ViewAdapters& adapters) {
  const auto family = std::make_shared<ViewKernels>();
  Forms forms(record, family);
  *family = {{forms.op, forms.copy, forms.scatter, record.reads, rule}, adapters.make_step};

  // These kernels look at no data, so under functionalization they work on the user's own tensors.
  for (const DispatchKey key : {DispatchKey(Composite::ExplicitNonFunctional), DispatchKey(Layer::Functionalize)}) {
    forms.add(forms.op, key, adapters.take(family));
    forms.add(forms.inplace, key, {inplace_form, family});
    forms.add(forms.copy, key, {copy_form, family});
    forms.add(forms.scatter, key, {scatter_form, family});
  }
  forms.add(forms.op, Layer::InplaceOrView, record.tracked ? adapters.tie : kFallthrough);
  forms.add(forms.inplace, Layer::InplaceOrView, inplace_bookkeeping);

  // A view's derivative is derived, so `grad` can only say that it has none.
  const bool differentiable = !record.derivative;
  forms.add(forms.op, Layer::Autograd, differentiable ? Implementation(record_view) : kFallthrough);
  forms.add(forms.inplace, Layer::Autograd, record_inplace);
  forms.add(forms.copy, Layer::Autograd, {differentiable ? record_copy : run_unrecorded, family});
  forms.add(forms.scatter, Layer::Autograd, {differentiable ? record_scatter : run_unrecorded, family});
  return std::move(forms.registration);
}

}  // namespace shunt
