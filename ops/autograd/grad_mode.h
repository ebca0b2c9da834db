// Turning the recording of gradients off and on, for the calling thread.
#pragma once

#include <shunt/dispatcher/keys.h>

namespace shunt {

// Nothing is recorded in its scope.
class NoGradGuard : ExcludeGuard {
 public:
  NoGradGuard() : ExcludeGuard(Layer::Autograd) {}
};

// As NoGradGuard, but nothing in its scope can turn recording back on. Writes are still counted and views tied,
// which costs next to nothing here, so unlike in libtorch the tensors made in it are ordinary ones afterwards.
class InferenceMode {
 public:
  explicit InferenceMode(bool enabled = true)
      : keys_({local_keys.included,
               enabled ? local_keys.excluded | Layer::Autograd : local_keys.excluded - Layer::Autograd}),
        previous_(active) {
    active = enabled;
  }
  ~InferenceMode() { active = previous_; }
  InferenceMode(const InferenceMode&) = delete;
  InferenceMode& operator=(const InferenceMode&) = delete;

  static bool is_enabled() { return active; }

 private:
  [[gnu::tls_model("initial-exec")]] static constinit thread_local bool active;

  LocalKeysGuard keys_;
  bool previous_;
};

struct GradMode {
  static bool is_enabled() { return !is_excluded(Layer::Autograd); }
};

// Turns recording on or off for a scope.
class AutoGradMode : LocalKeysGuard {
 public:
  explicit AutoGradMode(bool enabled)
      : LocalKeysGuard({local_keys.included, enabled && !InferenceMode::is_enabled()
                                                 ? local_keys.excluded - Layer::Autograd
                                                 : local_keys.excluded | Layer::Autograd}) {}
};

}  // namespace shunt
