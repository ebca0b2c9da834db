// Running pointwise arithmetic. Each kernel is compiled when it is first needed, for its dtypes and its kind of layout.
#pragma once

#include <shunt/backends/cuda/pointwise/chain.h>
#include <shunt/ops/records/fill.h>

namespace shunt::cuda {

class Work;

// The operands broadcast to the result. While a graph is recorded, this joins a chain.
void run_pointwise(const Formula& formula, Operands operands, const Tensor& result);

void launch(const Chain& chain, const Work& work);

const Formula& formula_of(const Operator& op, std::string_view element);
PointwiseFill make_pointwise(const Operator& op, std::string_view element);

}  // namespace shunt::cuda
