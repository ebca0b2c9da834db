// Which kernel serves a cell of an operator's table: the precedence of keys and alias keys.
// It depends on what is registered, and not on the order in which that happened.
#pragma once

#include <span>

#include <shunt/dispatcher/operator.h>

namespace shunt {

struct Cell {
  Layer layer = Layer::Backend;
  Backend backend = Backend::CPU;
  bool nested = false;
};

// Null where nothing serves it: a layer then falls through, and a backend reports the operator as unsupported.
const Kernel* resolve(Cell cell, std::span<const Kernel* const> kernels, std::span<const Kernel* const> fallbacks);

// The same, among what is registered at this moment.
const Kernel* serving_kernel(const Operator& op, Cell cell);

// What serves a strided backend that has no kernel of its own. Null for a primitive.
const Kernel* composite_of(std::span<const Kernel* const> kernels);
const Kernel* composite_kernel(const Operator& op);

}  // namespace shunt
