// Formatting for messages, light enough for public headers: each part is first turned into text by `to_string`.
#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include <shunt/dispatcher/base/array_ref.h>

namespace shunt {

inline std::string to_string(std::string_view text) { return std::string(text); }
inline std::string to_string(const char* text) { return text; }
std::string to_string(std::integral auto number) { return std::to_string(number); }
std::string to_string(double number);
std::string to_string(IntArrayRef numbers);

std::string format_parts(std::string_view pattern, std::initializer_list<std::string> parts);

// Puts the parts in the place of each `{}`.
// It is an object, so that a call with a std::string among its arguments does not find std::format.
inline constexpr struct Formatter {
  template <class... Parts>
  std::string operator()(std::string_view pattern, const Parts&... parts) const {
    return format_parts(pattern, {to_string(parts)...});
  }
} format;

// The texts of a range's items, with a separator between them.
template <class Range, class Text>
std::string join(const Range& items, std::string_view separator, const Text& text) {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined.append(before).append(text(item));
    before = separator;
  }
  return joined;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  return join(items, separator, [](const auto& item) { return to_string(item); });
}

// "; did you mean 'x'?" for the known word nearest to a misspelled one, or nothing if none is near.
std::string suggestion(std::string_view word, std::span<const std::string> known);

}  // namespace shunt
