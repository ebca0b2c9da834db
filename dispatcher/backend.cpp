#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <charconv>
#include <deque>
#include <optional>
#include <utility>

#include <shunt/dispatcher/backend.h>
#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/dispatch_key.h>
#include <shunt/dispatcher/plugin.h>
#include <shunt/dispatcher/registry.h>

namespace shunt {

struct BackendUse::Entry {
  // Added to the uses.
  static constexpr int64_t kWithdrawn = INT64_MIN / 2;

  BackendInfo info;
  std::atomic<int64_t> uses = 0;
};

namespace {

using Entry = BackendUse::Entry;

// An entry is never freed, and is in its place before the count admits it, so readers need no lock.
struct Backends {
  std::deque<Entry> entries;
  std::array<std::atomic<Entry*>, kMaxBackends> by_number{&entries.emplace_back(BackendInfo{"CPU"}),
                                                          &entries.emplace_back(BackendInfo{"Meta"})};
  std::atomic<std::size_t> count = 2;
};

Backends& known() {
  static auto* const instance = new Backends;  // Never destroyed: static tensors may outlive it.
  return *instance;
}

Entry& entry_of(Backend backend) {
  const auto number = static_cast<std::size_t>(backend);
  if (number >= known().count) fail("there is no backend number {}", number);
  return *known().by_number[number];
}

std::string lowered(std::string_view name) {
  std::string text(name);
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

std::optional<Backend> registered(std::string_view name, bool withdrawn_too = false) {
  for (const Backend backend : backends(withdrawn_too)) {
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
  const Backend backend = registered(info.name, true).value_or(static_cast<Backend>(known().count.load()));
  const auto number = static_cast<std::size_t>(backend);
  if (number == kMaxBackends) fail("cannot register '{}': there is room for {} backends", info.name, kMaxBackends);
  known().by_number[number] = &known().entries.emplace_back(std::move(info));
  known().count = std::max(known().count.load(), number + 1);
  detail::note_new_backend(backend);
  registry.resolve_all();
  return backend;
}

void withdraw_backends(std::span<const Backend> withdrawn, bool force) {
  const auto lock = Registry::instance().lock();
  for (std::size_t i = 0; i < withdrawn.size(); ++i) {
    const int64_t uses = entry_of(withdrawn[i]).uses.fetch_add(Entry::kWithdrawn);
    if (uses == 0 || force) continue;
    for (const Backend spared : withdrawn.first(i + 1)) entry_of(spared).uses -= Entry::kWithdrawn;
    fail("tensors still hold {} storages on {}; drop them first, and the compiled functions that ran there", uses,
         withdrawn[i]);
  }
  for (const Backend backend : withdrawn) {
    Entry& entry = entry_of(backend);
    if (entry.uses != Entry::kWithdrawn) continue;
    entry.info.synchronize = nullptr;
    entry.info.allocator = nullptr;
  }
}

BackendUse::BackendUse(Backend backend) : entry_(&entry_of(backend)) {
  if (entry_->uses++ >= 0) return;
  --entry_->uses;
  fail("the backend {} is gone: its plug-in was unloaded", backend);
}

BackendUse::~BackendUse() { --entry_->uses; }

const BackendInfo* BackendUse::operator->() const { return &entry_->info; }

bool is_functional(Backend backend) { return entry_of(backend).info.functional; }

std::vector<Backend> backends(bool withdrawn_too) {
  std::vector<Backend> all;
  for (std::size_t i = 0; i < known().count; ++i) {
    if (withdrawn_too || entry_of(static_cast<Backend>(i)).uses >= 0) all.push_back(static_cast<Backend>(i));
  }
  return all;
}

Backend find_backend(std::string_view name) {
  const std::optional<Backend> backend = registered(name);
  if (!backend) fail_no_backend(name);
  return *backend;
}

std::string to_string(Backend backend) { return entry_of(backend).info.name; }

Device::Device(std::string_view name) : backend_(find_or_load(name.substr(0, name.find(':')))), index_(0) {
  if (const auto colon = name.find(':'); colon != std::string_view::npos) {
    const char* const last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + colon + 1, last, index_);
    if (error != std::errc() || end != last) fail("'{}' is no device: a number up to 255 must follow the colon", name);
  }
}

KeySet Device::keys() const {
  const bool functional = !is_cpu() && is_functional(backend_);
  return functional ? KeySet(backend_) | Layer::Functionalize : backend_;
}

std::string to_string(Device device) {
  const std::string name = lowered(to_string(device.backend()));
  return device.index() == 0 ? name : format("{}:{}", name, device.index());
}

void synchronize(Device device) {
  const BackendUse backend(device.backend());
  if (backend->synchronize) backend->synchronize(device.index());
}

}  // namespace shunt
