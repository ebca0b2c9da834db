// The two axes of dispatch, layers and backends, and the sets of them that tensors and threads carry.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace shunt {

// A call visits its layers from the highest number down. The gaps are for users' layers.
enum class Layer : std::uint8_t {
  Backend = 0,
  NestedTensor = 1,
  Capture = 2,
  Functionalize = 7,
  InplaceOrView = 8,
  Autograd = 9,
  StandIn = 22,    // While a function is traced, it puts tensors without data in the place of real ones.
  Undefined = 23,  // Only an undefined tensor has it, so that no kernel needs to test for one.
};
inline constexpr std::size_t kMaxLayers = 24;

// The rest are numbered as they register.
enum class Backend : std::uint8_t { CPU, Meta };
inline constexpr std::size_t kMaxBackends = 32;

class KeySet {
 public:
  constexpr KeySet() = default;
  constexpr KeySet(Layer layer) : bits_(std::uint64_t{1} << static_cast<int>(layer)) {}
  constexpr KeySet(Backend backend) : bits_(std::uint64_t{1} << (32 + static_cast<int>(backend))) {}
  constexpr KeySet(std::initializer_list<Layer> layers) {
    for (const Layer layer : layers) *this |= layer;
  }

  static constexpr KeySet beneath(Layer layer) { return KeySet(KeySet(layer).bits_ - 1); }
  static constexpr KeySet all() { return KeySet(~std::uint64_t{0}); }

  constexpr KeySet operator|(KeySet other) const { return KeySet(bits_ | other.bits_); }
  constexpr KeySet operator&(KeySet other) const { return KeySet(bits_ & other.bits_); }
  constexpr KeySet operator-(KeySet other) const { return KeySet(bits_ & ~other.bits_); }
  constexpr KeySet& operator|=(KeySet other) { return *this = *this | other; }
  constexpr bool operator==(const KeySet&) const = default;
  constexpr bool has(Layer layer) const { return (bits_ & KeySet(layer).bits_) != 0; }

  // The highest of each axis. An empty axis gives Layer::Backend and the CPU.
  constexpr Layer layer() const { return static_cast<Layer>(highest(static_cast<std::uint32_t>(bits_))); }
  constexpr Backend backend() const { return static_cast<Backend>(highest(static_cast<std::uint32_t>(bits_ >> 32))); }

 private:
  constexpr explicit KeySet(std::uint64_t bits) : bits_(bits) {}
  static constexpr int highest(std::uint32_t bits) { return 31 ^ std::countl_zero(bits | 1U); }

  std::uint64_t bits_ = 0;
};

// What the calling thread adds to every call, and takes from it. Exclusion wins.
struct LocalKeys {
  KeySet included = Layer::InplaceOrView;
  KeySet excluded;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local LocalKeys local_keys;

inline bool is_excluded(Layer layer) { return local_keys.excluded.has(layer); }
// For a layer that no tensor carries.
inline bool is_on(Layer layer) { return (local_keys.included - local_keys.excluded).has(layer); }

// Sets the thread's keys for a scope.
class LocalKeysGuard {
 public:
  explicit LocalKeysGuard(LocalKeys keys) : previous_(local_keys) { local_keys = keys; }
  ~LocalKeysGuard() { local_keys = previous_; }
  LocalKeysGuard(const LocalKeysGuard&) = delete;
  LocalKeysGuard& operator=(const LocalKeysGuard&) = delete;

 private:
  LocalKeys previous_;
};

// Adds layers to one of the thread's two sets for a scope.
template <KeySet LocalKeys::* kSet>
class LayerGuard {
 public:
  explicit LayerGuard(KeySet layers) : previous_(local_keys.*kSet) { local_keys.*kSet = previous_ | layers; }
  ~LayerGuard() { local_keys.*kSet = previous_; }
  LayerGuard(const LayerGuard&) = delete;
  LayerGuard& operator=(const LayerGuard&) = delete;

 private:
  KeySet previous_;
};

using IncludeGuard = LayerGuard<&LocalKeys::included>;
using ExcludeGuard = LayerGuard<&LocalKeys::excluded>;

}  // namespace shunt
