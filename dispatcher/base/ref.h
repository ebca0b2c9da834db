// Shared ownership with the count inside the object, so that a handle is one pointer.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <utility>

#include <sys/single_threaded.h>

#include <shunt/dispatcher/base/block_pool.h>

namespace shunt {

// Starts with one owner, and lives in the block pool.
class RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;

  static void* operator new(std::size_t bytes) { return pool::allocate(bytes); }
  static void operator delete(void* block, std::size_t bytes) { pool::release(block, bytes); }

  int owners() const { return owners_.load(std::memory_order_acquire); }
  bool unique() const { return owners() == 1; }
  void retain() const { add_owners(1, std::memory_order_relaxed); }
  void release() const {
    // The only owner has nobody to race with, and saves the atomic write.
    if (unique() || add_owners(-1, std::memory_order_acq_rel) == 0) destroy();
  }

 protected:
  virtual ~RefCounted() = default;
  virtual void destroy() const noexcept { delete this; }

 private:
  // Locked instructions are half of a view's time. As with std::shared_ptr, a process does without them until it starts
  // a second thread.
  [[gnu::always_inline]] int add_owners(int change, std::memory_order order) const {
    if (__libc_single_threaded == 0) return owners_.fetch_add(change, order) + change;
    const int count = owners_.load(std::memory_order_relaxed) + change;
    owners_.store(count, std::memory_order_relaxed);
    return count;
  }

  mutable std::atomic<int> owners_{1};
};

template <class T>
class Ref {
 public:
  constexpr Ref() = default;
  Ref(const Ref& other) : Ref(share(other.object_)) {}
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <std::derived_from<T> Derived>
  Ref(Ref<Derived> other) : object_(other.leak()) {}
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  // Takes over an ownership that the caller holds.
  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  // Becomes one more owner.
  static Ref share(T* object) {
    if (object != nullptr) object->retain();
    return adopt(object);
  }
  // Hands the ownership to the caller.
  T* leak() { return std::exchange(object_, nullptr); }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

 private:
  T* object_ = nullptr;
};

template <class T, class... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>::adopt(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace shunt
