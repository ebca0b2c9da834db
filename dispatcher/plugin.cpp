#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include <dlfcn.h>

#include <shunt/dispatcher/plugin.h>

namespace shunt {
namespace {

struct Loaded {
  Registration registration;
  std::vector<Backend> backends;
  std::vector<std::string> errors;
};

constinit thread_local Loaded* starting = nullptr;

struct Plugins {
  std::recursive_mutex mutex;  // A plug-in may load another as it starts.
  std::map<void*, Loaded> by_library;
};

Plugins& plugins() {
  static auto* const all = new Plugins;  // Never destroyed: static tensors may need their backends.
  return *all;
}

Registration start(void* library, const std::string& path) {
  if (const void* entry = dlsym(library, "shunt_c_plugin")) return detail::start_c_plugin(entry);
  const auto* plugin = static_cast<const Plugin*>(dlsym(library, "shunt_plugin"));
  if (plugin == nullptr) fail("{} is no plug-in: it does not define `shunt_plugin`", path);
  if (plugin->version != kPluginVersion) {
    fail("it was built for version {} of the plug-in interface, and this is version {}; build it again",
         plugin->version, kPluginVersion);
  }
  return plugin->start();
}

}  // namespace

Registration (*detail::start_c_plugin)(const void* entry) = nullptr;

Registration detail::attempt(const std::function<Registration()>& registering) try {
  return registering();
} catch (const std::exception& error) {
  if (starting == nullptr) throw;
  if (std::ranges::count(starting->errors, error.what()) == 0) starting->errors.emplace_back(error.what());
  return {};
}

void detail::note_new_backend(Backend backend) {
  if (starting != nullptr) starting->backends.push_back(backend);
}

void load_plugin(const std::string& path) {
  const std::scoped_lock lock(plugins().mutex);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (library == nullptr) fail("cannot load a plug-in: {}", dlerror());
  const auto [entry, is_new] = plugins().by_library.try_emplace(library);
  if (!is_new) return;
  Loaded& loaded = entry->second;
  Loaded* const outer = std::exchange(starting, &loaded);
  try {
    loaded.registration = detail::attempt([&] { return start(library, path); });
  } catch (...) {
    loaded.errors.emplace_back("it threw something that is no std::exception");
  }
  starting = outer;
  if (loaded.errors.empty()) return;
  const std::string errors = join(loaded.errors, "\n  ");
  loaded.registration.undo();
  withdraw_backends(loaded.backends, true);
  plugins().by_library.erase(entry);
  fail("cannot load the plug-in {}:\n  {}", path, errors);
}

void unload_plugin(const std::string& path) {
  const std::scoped_lock lock(plugins().mutex);
  const auto entry = plugins().by_library.find(dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD));
  if (entry == plugins().by_library.end()) fail("cannot unload the plug-in {}: it is not loaded", path);
  withdraw_backends(entry->second.backends, false);
  plugins().by_library.erase(entry);
}

}  // namespace shunt
