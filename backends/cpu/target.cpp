#include <shunt/backends/cpu/target.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <hwy/targets.h>

namespace shunt::cpu {

namespace {

constinit int64_t chosen = 0;

}  // namespace

void choose_target() {
  const char* setting = std::getenv("SHUNT_CPU_TARGET");  // NOLINT(concurrency-mt-unsafe): read once, while loading.
  const std::string_view name = setting != nullptr ? setting : "";
  // Highway gives better targets lower bits.
  const int64_t disabled = name == "avx2" ? HWY_AVX2 - 1 : (name == "plain" ? HWY_STATIC_TARGET - 1 : 0);
  if (disabled == 0 && !name.empty())
    std::fputs("shunt: SHUNT_CPU_TARGET is neither 'avx2' nor 'plain', so it is ignored\n", stderr);
  // Asked only here, since asking makes Highway 1.0 choose again, and forget what was disabled.
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS & ~disabled;
  chosen = usable & -usable;
  if (disabled != 0) hwy::DisableTargets(disabled);
}

std::string target_name() { return hwy::TargetName(chosen); }

}  // namespace shunt::cpu
