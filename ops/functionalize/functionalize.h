// Running a program so that the layers and the backend beneath see only pure operators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <shunt/dispatcher/keys.h>
#include <shunt/dispatcher/tensor/storage.h>

namespace shunt {

enum class Remove : std::uint8_t {
  Mutations,          // Views stay views.
  MutationsAndViews,  // Views become their `_copy` forms.
};

// In its scope a write computes a new value and leaves memory as it is. When the scope ends, each storage that
// was written gets its last value, so tensors from before it and from within it are ordinary ones afterwards.
// Until then, other threads do not see the writes.
class FunctionalizeGuard {
 public:
  explicit FunctionalizeGuard(Remove remove = Remove::Mutations);
  ~FunctionalizeGuard() noexcept(false);
  FunctionalizeGuard(const FunctionalizeGuard&) = delete;
  FunctionalizeGuard& operator=(const FunctionalizeGuard&) = delete;

  // The innermost on this thread, or null.
  static FunctionalizeGuard* current();

  Remove removes() const { return remove_; }
  void write_back_later(Ref<Storage> storage);

 private:
  IncludeGuard layer_{Layer::Functionalize};
  Remove remove_;
  FunctionalizeGuard* outer_;
  int exceptions_;
  std::vector<Ref<Storage>> written_;
  std::size_t next_sweep_ = 0;
};

// The same round a function.
template <class Function>
auto functionalize(Function function, Remove remove = Remove::Mutations) {
  return [function = std::move(function), remove]<class... Arguments>(Arguments&&... arguments) -> decltype(auto) {
    const FunctionalizeGuard guard(remove);
    return function(std::forward<Arguments>(arguments)...);
  };
}

}  // namespace shunt
