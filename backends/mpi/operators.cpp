// The collectives' rules and kernels. Loading the library registers them.
#include <cmath>

#include <shunt/backends/mpi/distributed.h>
#include <shunt/backends/mpi/rules.h>
#include <shunt/backends/mpi/world.h>
#include <shunt/dispatcher/plugin.h>
#include <shunt/ops/where.h>

#include "collectives_composites.h"
#include "collectives_cpu.h"

namespace dist {
namespace {

TensorSpec with_rows(const Tensor& self, int64_t rows) {
  Dims sizes(self.sizes());
  sizes[0] = rows;
  checked_numel(sizes);
  return {Geometry::contiguous(sizes), self.dtype()};
}

// What MPI has arithmetic for.
ScalarType reducible(ScalarType dtype) {
  if (dtype == kBool) return kInt;
  return dtype == kHalf || dtype == kBFloat16 ? kFloat : dtype;
}

[[gnu::constructor]] void register_all() {
  register_collectives().keep();
  cpu::register_collectives().keep();
}

}  // namespace

TensorSpec reduced_shape(const Tensor& self, std::string_view reduce) {
  if (reduce != "sum" && reduce != "mean" && reduce != "max" && reduce != "min")
    fail("reduce must be sum, mean, max or min, but is '{}'", reduce);
  if (reduce == "mean" && !self.is_floating_point()) fail("a mean needs floats, but got {}", self.dtype());
  return {Geometry::contiguous(self.sizes()), self.dtype()};
}

TensorSpec gathered_shape(const Tensor& self) { return with_rows(self, checked_numel({self.size(0), world_size()})); }

TensorSpec scattered_shape(const Tensor& self) {
  if (self.size(0) % world_size() != 0) fail("{} rows cannot be shared among {} ranks", self.size(0), world_size());
  return with_rows(self, self.size(0) / world_size());
}

TensorSpec broadcast_shape(const Tensor& self, int64_t root) {
  if (root < 0 || root >= world_size()) fail("there is no rank {} among {}", root, world_size());
  return {Geometry::contiguous(self.sizes()), self.dtype()};
}

Tensor all_reduce_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, std::string_view reduce) {
  if (reduce == "sum" || reduce == "mean") return all_reduce(grad, reduce);
  const Tensor chosen = (self == result).to(grad.dtype());
  const Tensor total = all_reduce(grad);
  return total * chosen / all_reduce(chosen);
}

Tensor broadcast_gradient(const Tensor& grad, int64_t root) {
  const Tensor total = all_reduce(grad);
  return where(total.new_full({}, rank() == root, kBool), total, 0);
}

void cpu::all_reduce(const Tensor& self, std::string_view reduce, const Tensor& result) {
  const Tensor working = result.copy_(self).to(reducible(self.dtype()));
  // MPI leaves open what its max and min make of NaN.
  const Tensor is_nan = self.is_floating_point() && (reduce == "max" || reduce == "min") ? working.isnan() : Tensor();
  world::all_reduce(working, reduce == "mean" ? "sum" : reduce);
  if (reduce == "mean") working.div_(world_size());
  if (is_nan.defined()) {
    world::all_reduce(is_nan, "max");
    working.masked_fill_(is_nan, NAN);
  }
  if (!working.is_same(result)) result.copy_(working);
}

void cpu::all_gather(const Tensor& self, const Tensor& result) { world::all_gather(self.contiguous(), result); }

void cpu::reduce_scatter(const Tensor& self, const Tensor& result) {
  const Tensor working = result.to(reducible(self.dtype()));
  world::reduce_scatter(self.to(working.dtype()).contiguous(), working);
  if (!working.is_same(result)) result.copy_(working);
}

void cpu::broadcast(const Tensor& self, int64_t root, const Tensor& result) {
  world::broadcast(rank() == root ? result.copy_(self) : result, static_cast<int>(root));
}

// Other backends go through the host.
Tensor composite::all_reduce(const Tensor& self, std::string_view reduce) {
  return dist::all_reduce(self.cpu(), reduce).to(self.device());
}

Tensor composite::all_gather(const Tensor& self) { return dist::all_gather(self.cpu()).to(self.device()); }

Tensor composite::reduce_scatter(const Tensor& self) { return dist::reduce_scatter(self.cpu()).to(self.device()); }

Tensor composite::broadcast(const Tensor& self, int64_t root) {
  return dist::broadcast(self.cpu(), root).to(self.device());
}

}  // namespace dist

extern "C" const shunt::Plugin shunt_plugin{.start = [] { return shunt::Registration(); }};
