// Plug-ins: shared libraries that register backends, operators and kernels when the user asks for them.
#pragma once

#include <cstdint>
#include <functional>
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

// If any registration fails, the error names all that did, and nothing of the plug-in stays. Loading it again does
// nothing. A path without a slash is looked for where shared libraries are, and beside shunt's own.
void load_plugin(const std::string& path);

// Undoes its registrations and withdraws its backends, unless one still has tensors. Its code stays mapped, since a
// thread may be in it.
void unload_plugin(const std::string& path);

namespace detail {

// Runs a registration. While a plug-in starts, its error is noted for `load_plugin` to report, and not thrown.
Registration attempt(const std::function<Registration()>& registering);
void note_new_backend(Backend backend);

// Takes what a plug-in in C defines as `shunt_c_plugin`.
extern Registration (*start_c_plugin)(const void* entry);

}  // namespace detail
}  // namespace shunt
