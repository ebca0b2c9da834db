#include <mutex>
#include <set>

#include <dlfcn.h>

#include <shunt/dispatcher/plugin.h>

namespace shunt {

void load_plugin(const std::string& path) {
  // A plug-in may load another as it starts.
  static std::recursive_mutex mutex;
  static std::set<const Plugin*> started;
  const std::scoped_lock lock(mutex);
  // It is never closed, since some thread may be in a kernel that it registered.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (library == nullptr) fail("cannot load a plug-in: {}", dlerror());
  const auto* plugin = static_cast<const Plugin*>(dlsym(library, "shunt_plugin"));
  if (plugin == nullptr) fail("{} is no plug-in: it does not define `shunt_plugin`", path);
  if (plugin->version != kPluginVersion) {
    fail("{} was built for version {} of the plug-in interface, and this is version {}; build it again", path,
         plugin->version, kPluginVersion);
  }
  if (!started.insert(plugin).second) return;
  try {
    plugin->start().keep();
  } catch (...) {
    started.erase(plugin);
    throw;
  }
}

}  // namespace shunt
