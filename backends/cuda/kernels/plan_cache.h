// What a library has chosen for each shape, so that it is asked once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <shunt/backends/cuda/pointwise/chain.h>

namespace shunt::cuda {

using PlanKey = Few<std::int64_t, 32>;

// Each thread has its own. A missing one is made from the arguments.
template <class Plan, class... Arguments>
Plan& plan_for(const PlanKey& key, const Arguments&... arguments) {
  constexpr std::size_t kMostPlans = 4096;
  thread_local boost::unordered_flat_map<PlanKey, std::unique_ptr<Plan>> plans;
  if (const auto found = plans.find(key); found != plans.end()) return *found->second;
  if (plans.size() == kMostPlans) plans.clear();
  return *plans.emplace(key, std::make_unique<Plan>(arguments...)).first->second;
}

}  // namespace shunt::cuda
