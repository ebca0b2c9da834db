#include <utility>

#include <shunt/dispatcher/base/error.h>

namespace shunt {

Error::Error(ErrorKind kind, std::string reason) : kind_(kind), reason_(std::move(reason)), message_(reason_) {}

void Error::blame(std::string_view operator_name) {
  if (innermost_.empty()) innermost_ = operator_name;
  message_ = format("{}: {}", operator_name, reason_);
  if (innermost_ != operator_name) message_ += format(" (in {})", innermost_);
}

}  // namespace shunt
