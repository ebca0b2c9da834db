#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <charconv>
#include <optional>
#include <utility>

#include <shunt/dispatcher/backend.h>
#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/dispatch_key.h>
#include <shunt/dispatcher/plugin.h>
#include <shunt/dispatcher/registry.h>

namespace shunt {
namespace {

// An entry is written once, before the count that admits it, so readers need no lock.
struct Backends {
  std::array<BackendInfo, kMaxBackends> infos{{{"CPU", nullptr}, {"Meta", nullptr}}};
  std::atomic<std::size_t> count = 2;
};

Backends& known() {
  static auto* const instance = new Backends;  // Never destroyed: static tensors may outlive it.
  return *instance;
}

std::string lowered(std::string_view name) {
  std::string text(name);
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

std::optional<Backend> registered(std::string_view name) {
  for (const Backend backend : backends()) {
    if (lowered(to_string(backend)) == lowered(name)) return backend;
  }
  return std::nullopt;
}

[[noreturn]] void fail_no_backend(std::string_view name, std::string_view remark = "") {
  std::vector<std::string> names;
  for (const Backend backend : backends()) names.push_back(lowered(to_string(backend)));
  fail("there is no backend '{}' among {}{}{}", name, join(names), suggestion(name, names), remark);
}

Backend find_or_load(std::string_view name) {
  if (const auto backend = registered(name)) return *backend;
  // With a slash it would be a path.
  if (name.find('/') != std::string_view::npos) fail_no_backend(name);
  try {
    load_plugin(format("libshunt_{}.so", lowered(name)));
  } catch (const Error& error) {
    fail_no_backend(name, format(" ({})", error.what()));
  }
  return find_backend(name);
}

}  // namespace

Backend register_backend(BackendInfo info) {
  Registry& registry = Registry::instance();
  const auto lock = registry.lock();
  check_new_key_name(info.name);
  if (const auto other = registered(info.name)) fail("there is a backend '{}' already", *other);
  const std::size_t number = known().count;
  if (number == kMaxBackends) fail("cannot register '{}': there is room for {} backends", info.name, kMaxBackends);
  known().infos[number] = std::move(info);
  known().count = number + 1;
  registry.resolve_all();
  return static_cast<Backend>(number);
}

const BackendInfo& backend_info(Backend backend) {
  const auto number = static_cast<std::size_t>(backend);
  if (number >= known().count) fail("there is no backend number {}", number);
  return known().infos[number];
}

std::vector<Backend> backends() {
  std::vector<Backend> all(known().count);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Backend>(i);
  return all;
}

Backend find_backend(std::string_view name) {
  const std::optional<Backend> backend = registered(name);
  if (!backend) fail_no_backend(name);
  return *backend;
}

std::string to_string(Backend backend) { return backend_info(backend).name; }

Device::Device(std::string_view name) : backend_(find_or_load(name.substr(0, name.find(':')))), index_(0) {
  if (const auto colon = name.find(':'); colon != std::string_view::npos) {
    const char* const last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + colon + 1, last, index_);
    if (error != std::errc() || end != last) fail("'{}' is no device: a number up to 255 must follow the colon", name);
  }
}

KeySet Device::keys() const {
  const bool functional = !is_cpu() && backend_info(backend_).functional;
  return functional ? KeySet(backend_) | Layer::Functionalize : backend_;
}

std::string to_string(Device device) {
  const std::string name = lowered(to_string(device.backend()));
  return device.index() == 0 ? name : format("{}:{}", name, device.index());
}

void synchronize(Device device) {
  if (const auto wait = backend_info(device.backend()).synchronize) wait(device.index());
}

}  // namespace shunt
