#include <exception>

#include <shunt/ops/functionalize/functionalize.h>

namespace shunt {
namespace {

constinit thread_local FunctionalizeGuard* innermost = nullptr;

}  // namespace

FunctionalizeGuard::FunctionalizeGuard(Remove remove)
    : remove_(remove), outer_(std::exchange(innermost, this)), exceptions_(std::uncaught_exceptions()) {}

// NOLINTNEXTLINE(bugprone-exception-escape): a write that cannot be completed must not pass in silence.
FunctionalizeGuard::~FunctionalizeGuard() noexcept(false) {
  innermost = outer_;
  std::exception_ptr failure;
  for (const Ref<Storage>& storage : written_) {
    const Ref<DeferredContents> contents = storage->deferred;
    try {
      if (contents && !storage->unique()) contents->materialize(*storage);
    } catch (...) {
      // Left there, it would later overwrite what eager calls have written since.
      storage->deferred = {};
      failure = std::current_exception();
    }
  }
  if (failure && std::uncaught_exceptions() == exceptions_) std::rethrow_exception(failure);
}

FunctionalizeGuard* FunctionalizeGuard::current() { return innermost; }

void FunctionalizeGuard::write_back_later(Ref<Storage> storage) {
  // Forget what nobody can look at any more, so that a long loop runs in bounded memory.
  if (written_.size() >= next_sweep_) {
    std::erase_if(written_, [](const Ref<Storage>& written) { return written->unique() || !written->deferred; });
    next_sweep_ = (2 * written_.size()) + 4;
  }
  written_.push_back(std::move(storage));
}

}  // namespace shunt
