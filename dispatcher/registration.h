// Defining operators and registering kernels, fallbacks and layers. All of it is safe while other threads call,
// and each step lasts as long as the Registration that it returns.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <shunt/dispatcher/base/location.h>
#include <shunt/dispatcher/dispatch_key.h>
#include <shunt/dispatcher/implementation.h>
#include <shunt/dispatcher/operator.h>

namespace shunt {

// Undoes any number of registrations when it ends, the last one first.
class [[nodiscard]] Registration {
 public:
  Registration() = default;
  explicit Registration(std::function<void()> undo) { undo_.push_back(std::move(undo)); }
  Registration(Registration&&) noexcept = default;
  Registration& operator=(Registration&& other) noexcept;
  ~Registration() { undo(); }

  Registration& operator+=(Registration other);

  void undo() noexcept;
  // Leaves everything registered for the life of the process.
  void keep() { undo_.clear(); }

 private:
  std::vector<std::function<void()>> undo_;
};

// `schema` is a signature such as "mine::scale(Tensor x, float factor=1) -> Tensor".
Registration define_operator(std::string_view schema, OperatorTraits traits = {}, Location where = Location::current());

// Defines an operator and registers its first kernel. With a bare name such as "mine::scale" in the place of a
// signature, the schema is inferred from the kernel's C++ type, and its arguments are named _0, _1, ...
Registration define_operator(std::string_view name_or_schema, DispatchKey key, Implementation kernel,
                             Location where = Location::current());

// A second kernel under one key is an error.
Registration register_kernel(std::string_view name, DispatchKey key, Implementation kernel,
                             Location where = Location::current());

// Serves in the place of any kernel under that key, which returns when this registration ends.
Registration override_kernel(std::string_view name, DispatchKey key, Implementation kernel,
                             Location where = Location::current());

// A boxed kernel for every operator that has no kernel for that layer or backend.
// With a `filter`, only for those whose schema passes it.
using SchemaFilter = bool (*)(const Schema&);
Registration register_fallback(DispatchKey key, Implementation kernel, SchemaFilter filter = nullptr,
                               Location where = Location::current());

enum class LayerPlace : std::uint8_t {
  AboveAutograd,         // Sees calls as they were written.
  BeneathFunctionalize,  // Sees what a backend will.
};

// A new layer. It is on where an IncludeGuard names it, and operators without a kernel or fallback skip it.
// Of two in one place, the later sees a call first. End its kernels' registrations before it.
class UserLayer {
 public:
  explicit UserLayer(std::string_view name, LayerPlace place = LayerPlace::AboveAutograd);
  ~UserLayer();
  UserLayer(const UserLayer&) = delete;
  UserLayer& operator=(const UserLayer&) = delete;

  Layer layer() const { return layer_; }
  operator DispatchKey() const { return layer_; }
  operator KeySet() const { return layer_; }

 private:
  Layer layer_;
};

}  // namespace shunt
