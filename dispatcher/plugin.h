// Plug-ins: shared libraries that register backends, operators and kernels when the user asks for them.
#pragma once

#include <cstdint>
#include <string>

#include <shunt/dispatcher/registration.h>

namespace shunt {

// Rises whenever a plug-in that was built against older headers would misbehave.
inline constexpr std::uint32_t kPluginVersion = 1;

// A plug-in defines one, as `extern "C" const shunt::Plugin shunt_plugin{.start = ...};`.
struct Plugin {
  std::uint32_t version = kPluginVersion;
  Registration (*start)();
};

// What the plug-in registers stays for the life of the process, and loading it again does nothing.
// A path without a slash is looked for where shared libraries are, and beside shunt's own.
void load_plugin(const std::string& path);

}  // namespace shunt
