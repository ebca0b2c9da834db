#include <shunt/backends/cpu/target.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <hwy/targets.h>

namespace shunt::cpu {

void choose_target() {
  const char* setting = std::getenv("SHUNT_CPU_TARGET");  // NOLINT(concurrency-mt-unsafe): read once, while loading.
  const std::string_view name = setting != nullptr ? setting : "";
  // Highway gives better targets lower bits.
  if (name == "avx2") {
    hwy::DisableTargets(HWY_AVX2 - 1);
  } else if (name == "plain") {
    hwy::DisableTargets(HWY_STATIC_TARGET - 1);
  } else if (!name.empty()) {
    std::fputs("shunt: SHUNT_CPU_TARGET is neither 'avx2' nor 'plain', so it is ignored\n", stderr);
  }
}

std::string target_name() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return hwy::TargetName(usable & -usable);
}

}  // namespace shunt::cpu
