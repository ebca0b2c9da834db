// The four types that kernels compute in. Every dtype is widened to one of them, and narrowed again when stored.
#pragma once

#include <cstdint>

#include <shunt/dispatcher/tensor/scalar_type.h>

namespace shunt {

constexpr ScalarType lane_type(ScalarType dtype) {
  if (dtype == kDouble || dtype == kLong) return dtype;
  return is_floating(dtype) ? kFloat : kInt;
}

// Calls `[&]<class T>() { ... }` with the type that a dtype computes in.
template <class Visitor>
decltype(auto) visit_floating_lanes(ScalarType dtype, const Visitor& visitor) {
  return dtype == kDouble ? visitor.template operator()<double>() : visitor.template operator()<float>();
}

template <class Visitor>
decltype(auto) visit_lanes(ScalarType dtype, const Visitor& visitor) {
  if (is_floating(dtype)) return visit_floating_lanes(dtype, visitor);
  return dtype == kLong ? visitor.template operator()<std::int64_t>() : visitor.template operator()<std::int32_t>();
}

}  // namespace shunt
