// Catch2 of either major version, RapidCheck, and what most tests share.
#pragma once

#include <string>
#include <vector>

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <shunt/dispatcher/base/error.h>
#include <shunt/ops/check/compare.h>
#include <shunt/shunt.h>

namespace shunt {

using Numbers = std::vector<double>;
using Sizes = std::vector<int64_t>;

// The message of the Error that an action throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

// 0, 1, 2, ... in those sizes; no view.
inline Tensor counting(IntArrayRef sizes, ScalarType dtype = kFloat) {
  return arange(checked_numel(sizes), dtype).view(sizes).clone();
}

}  // namespace shunt

#define CHECK_CONTAINS(text, part)                     \
  do {                                                 \
    const std::string& whole_text = text;              \
    INFO(whole_text);                                  \
    CHECK(whole_text.find(part) != std::string::npos); \
  } while (false)

#define CHECK_REFUSED(expression, part) CHECK_CONTAINS(::shunt::error_of([&] { static_cast<void>(expression); }), part)

#define CHECK_CLOSE(found, expected) CHECK(::shunt::difference(found, expected).value_or("") == "")
