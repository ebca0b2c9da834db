// The one exception that shunt throws, and the ways to raise it.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include <shunt/dispatcher/base/text.h>

namespace shunt {

enum class ErrorKind : std::uint8_t {
  Invalid,      // The program is wrong.
  Unsupported,  // shunt or the backend lacks the operator, dtype or layout.
};

class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string reason);

  ErrorKind kind() const { return kind_; }
  const char* what() const noexcept override { return message_.c_str(); }

  // Opens the message with an operator's name. Every call that the error leaves does so, so the message
  // ends up with the operator that the user called, and mentions the one that failed if that is another.
  void blame(std::string_view operator_name);

 private:
  ErrorKind kind_;
  std::string reason_;
  std::string innermost_;
  std::string message_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view pattern, const Parts&... parts) {
  throw Error(ErrorKind::Invalid, shunt::format(pattern, parts...));
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void unsupported(std::string_view pattern, const Parts&... parts) {
  throw Error(ErrorKind::Unsupported, shunt::format(pattern, parts...));
}

// Runs an action, and opens the message of its error with a place, such as a file's name.
template <class Place, class Action>
decltype(auto) with_context(const Place& place, const Action& action) try {
  return action();
} catch (const Error& error) {
  throw Error(error.kind(), shunt::format("{}: {}", place, error.what()));
}

}  // namespace shunt
