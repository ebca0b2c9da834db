// Pointwise operators on nested tensors: one dense call where the arguments allow, and else one for each component.
#include <algorithm>

#include <shunt/ops/check/compare.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/nested/rules.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>

namespace shunt {
namespace nested {
namespace {

// Dense tensors whose elements correspond as the nested ones' do.
class Lowered {
 public:
  explicit Lowered(Arguments nested_arguments)
      : batch(nested_arguments), arguments(nested_arguments.begin(), nested_arguments.end()) {
    const std::vector<Tensor> tensors = tensors_of(nested_arguments);
    first_ = *std::ranges::find_if(tensors, &Tensor::is_nested);
    const Components& own = components_of(first_);
    is_flat_ = std::ranges::all_of(tensors, [&](const Tensor& tensor) {
      return tensor.is_nested() ? (tensor.is_contiguous() || components_of(tensor).is_dense()) &&
                                      components_of(tensor).has_layout_of(own)
                                : tensor.dim() == 0;
    });
    exists = is_flat_ || (own.window() && first_.dim() == batch.rank &&
                          std::ranges::all_of(tensors, [&](const Tensor& tensor) { return has_rows(tensor); }));
    for (Value& argument : exists ? Results(arguments) : Results())
      argument.replace_tensors([&](const TensorBase& tensor) { return dense_form(as_tensor(tensor)); });
  }

  Tensor lifted(const Tensor& result) const {
    const Components& own = components_of(first_);
    if (is_flat_ && own.offset() == 0) return adopt(result, shared(own));
    if (is_flat_)
      return adopt(result,
                   own.repacked([](const Geometry& one) { return Geometry::dense(one.sizes, one.stride_order()); }));
    Geometry values{result.sizes(), result.strides()};
    for (Dims* dims : {&values.sizes, &values.strides})
      std::rotate(dims->begin(), dims->begin() + 1, dims->begin() + own.leading());
    return adopt(result, Components::along(values, own.leading() - 1, own.rows()));
  }

  Batch batch;
  Values arguments;
  bool exists;

 private:
  bool has_rows(const Tensor& tensor) const {
    const Components& own = components_of(first_);
    if (!tensor.is_nested()) {
      const int64_t ragged = own.leading() - (batch.rank - tensor.dim());
      return ragged < 0 || tensor.size(ragged) == 1;
    }
    const Components& other = components_of(tensor);
    return other.dim() == own.dim() && other.window() && other.leading() == own.leading() &&
           other.rows().has_lengths_of(own.rows());
  }

  Tensor dense_form(Tensor tensor) const {
    if (tensor.is_nested()) return is_flat_ ? flat(tensor) : *rows_view(tensor);
    const int64_t ragged = components_of(first_).leading() - (batch.rank - tensor.dim());
    if (is_flat_ || ragged < 0) return tensor;
    const bool batched = tensor.dim() == batch.rank && tensor.size(0) != 1;
    tensor = tensor.squeeze(ragged);
    if (batched) return tensor.index_select(0, owners_of_rows(first_));
    return tensor.dim() == 0 ? tensor.unsqueeze(0) : tensor;
  }

  Tensor first_;
  bool is_flat_;
};

}  // namespace

void lower_pointwise(const Operator& op, Arguments arguments, Results results) {
  const auto position = op.schema().find_argument("memory_format");
  if (position && !arguments[*position].is_none() &&
      arguments[*position].to<MemoryFormat>() != MemoryFormat::Preserve) {
    Values laid_out(arguments.begin(), arguments.end());
    laid_out[0] = arguments[0].to<Tensor>().contiguous(arguments[*position].to<MemoryFormat>());
    laid_out[*position] = std::nullopt;
    return lower_pointwise(op, laid_out, results);
  }
  const Lowered lowered(arguments);
  if (lowered.exists) {
    op.call_boxed(lowered.arguments, results);
    for (Value& result : results) result = lowered.lifted(result.to<Tensor>());
    return;
  }
  const auto each = lowered.batch.run_each(op, arguments);
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = pack(each[i], lowered.batch.pattern, true);
}

void lower_pointwise_in_place(Call call, Arguments arguments, Results results) {
  const Lowered lowered(arguments);
  if (!lowered.exists || !arguments[0].to<Tensor>().is_nested()) return compute_then_assign(call, arguments, results);
  call.op().call_boxed(lowered.arguments, results);
  results[0] = arguments[0];
}

}  // namespace nested

Tensor composite::clone_nested(const Tensor& self, std::optional<MemoryFormat> memory_format) {
  if (memory_format == MemoryFormat::Contiguous) {
    const Tensor elements = nested::in_order(self);
    return nested::adopt(elements.is_alias_of(self) ? elements.clone() : elements,
                         nested::components_of(self).contiguous());
  }
  if (memory_format.value_or(MemoryFormat::Preserve) != MemoryFormat::Preserve)
    unsupported("a nested tensor cannot be laid out as {}", *memory_format);
  static const Operator& clone = Operator::find("clone");
  Value result;
  nested::lower_pointwise(clone, std::array{Value::borrow(self), Value()}, {&result, 1});
  return result.take<Tensor>();
}

bool composite::equal_nested(const Tensor& self, const Tensor& other) {
  return self.is_nested() && other.is_nested() &&
         nested::components_of(self).has_sizes_of(nested::components_of(other)) &&
         nested::in_order(self).equal(nested::in_order(other));
}

}  // namespace shunt
