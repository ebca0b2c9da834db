// `shunt new-backend`, which writes out the files of scaffold/ under another name.
#include <array>
#include <climits>
#include <iostream>

#include <boost/algorithm/string.hpp>
#include <dlfcn.h>

#include <shunt/graph/files.h>

#include "commands.h"

namespace shunt::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::pair<std::string_view, std::string_view> kScaffold[] = {
#include "scaffold.inc"
};

// Of the library that is running.
fs::path pkg_config_file() {
  std::array<char, PATH_MAX> origin{};
  void* library = dlopen("libshunt.so", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr || dlinfo(library, RTLD_DI_ORIGIN, origin.data()) != 0) fail("cannot find libshunt.so");
  const fs::path beside = fs::canonical(origin.data());
  return beside / (fs::exists(beside / "pkgconfig") ? "pkgconfig/shunt.pc" : "meson-uninstalled/shunt-uninstalled.pc");
}

std::string escaped_for_meson(std::string text) {
  boost::replace_all(text, "\\", "\\\\");
  boost::replace_all(text, "'", "\\'");
  return text;
}

}  // namespace

int new_backend(const std::string& name, const fs::path& folder) {
  // Refuses a name that the plug-in could not register.
  register_backend({.name = name});
  if (!boost::all(name.substr(0, 1), boost::is_alpha())) fail("a backend's name must begin with a letter");
  if (boost::iequals(name, "shunt")) fail("the library of a backend named '{}' would hide shunt's own", name);
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    fail("'{}' exists already; name a new or empty folder", folder.string());
  fs::create_directories(folder);
  for (const auto& [path, original] : kScaffold) {
    std::string text(original);
    boost::replace_all(text, "operators_scaffold", "operators_@");
    boost::replace_all(text, "scaffold", name);
    boost::replace_all(text, "operators_@", "operators_" + boost::to_lower_copy(name));
    boost::replace_all(text, "@PKG_CONFIG_FOLDER@", escaped_for_meson(pkg_config_file().parent_path()));
    boost::replace_all(text, "@PKG_CONFIG_FILE@", escaped_for_meson(pkg_config_file()));
    write_file(folder / fs::path(path).filename(), text);
  }
  std::cout << format("Wrote the backend {}. {} says how to build and check it.\n", name,
                      (folder / "README.md").string());
  return 0;
}

}  // namespace shunt::tools
