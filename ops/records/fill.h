// The usual kernel: it fills results that the operator's shape rule has already checked and allocated.
#pragma once

#include <concepts>
#include <functional>
#include <string_view>

#include <shunt/dispatcher/registration.h>
#include <shunt/ops/core/operand.h>
#include <shunt/ops/core/tensor.h>
#include <shunt/ops/records/record.h>

namespace shunt {

bool has_shape_rule(const Operator& op);
// Whether its record has the arithmetic of one element.
bool is_pointwise(const Operator& op);
// Whether its record lets its tensors be on different devices, as those of `copy` may be.
bool transfers(const Operator& op);
Overwrites overwrites(const Operator& op);

// Takes an operator's arguments and then its results, and checks nothing.
using BoxedFill = std::function<void(Arguments)>;
// What a kernel fills its results with. Empty unless it came from one of the functions below.
BoxedFill fill_of(Call call);

Registration register_fill(std::string_view name, Backend backend, ErasedFunction fill, Signature signature,
                           Location where);

// `fill` takes the operator's parameters and then a `const Tensor&` for each result. It serves the in-place and
// `out` forms too, and is not called if no result has elements.
template <class... Parameters>
Registration register_fill(std::string_view name, Backend backend, void (*fill)(Parameters...),
                           Location where = Location::current()) {
  static_assert((std::same_as<Parameters, Passed<Parameters>> && ...), "take tensors and scalars by const reference");
  return register_fill(name, backend, reinterpret_cast<ErasedFunction>(fill), kSignature<void, Parameters...>, where);
}

// The same for any signature.
Registration register_boxed_fill(std::string_view name, Backend backend, BoxedFill fill,
                                 Location where = Location::current());

// Takes the arguments of a pointwise operator, and fills its result.
using PointwiseFill = std::function<void(Operands operands, const Tensor& result)>;
// `element` is the arithmetic in the operator's record: a C++ expression in the names of its arguments.
using PointwiseMaker = PointwiseFill (*)(const Operator& op, std::string_view element);

// Gives a backend every pointwise operator that it has no kernel for, and those that are defined later.
Registration register_pointwise(Backend backend, PointwiseMaker make, Location where = Location::current());

}  // namespace shunt
