// The lowerings that a record asks for with its field `nested`. Each is one boxed kernel for all such operators.
#pragma once

#include <shunt/ops/nested/components.h>
#include <shunt/ops/records/record.h>

namespace shunt::nested {

Implementation kernel_for(NestedRule rule);
// None for any other kernel.
NestedRule rule_of(const Kernel& kernel);

// Each element depends only on its counterparts in the arguments, which broadcast.
void lower_pointwise(const Operator& op, Arguments arguments, Results results);
void lower_pointwise_in_place(Call call, Arguments arguments, Results results);

// It works along the dimensions of its first argument that `dim` or `dims` names. With `keepdim`, or without
// dimensions, it is a reduction.
void lower_along(const Operator& op, Arguments arguments, Results results);

// It is right for each component by itself, and keeps the rank of its first argument.
void lower_each(const Operator& op, Arguments arguments, Results results);

// For any other operator's in-place form, and for a view's `_copy` form.
void compute_then_assign(Call call, Arguments arguments, Results results);
void view_then_copy(Call call, Arguments arguments, Results results);

// The tensors of one call, which must agree in their batch.
struct Batch {
  explicit Batch(Arguments arguments);

  // The operator's results on each component: a list for each result.
  std::vector<std::vector<Tensor>> run_each(const Operator& op, Arguments arguments) const;

  int64_t count = -1;
  int64_t rank = 0;  // The greatest among the nested ones.
  Dims pattern;      // Of a component, were they broadcast. Only kRagged counts.
};

}  // namespace shunt::nested
