#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

#include <fmt/args.h>
#include <fmt/format.h>

#include <shunt/dispatcher/base/text.h>

namespace shunt {
namespace {

constexpr std::size_t kLongestWord = 200;

// Edits between two words, where case is free and swapping two neighbours counts as one.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> old(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(from[i - 1], to[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && same(from[i - 1], to[j - 2]) && same(from[i - 2], to[j - 1])) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string to_string(double number) { return fmt::to_string(number); }

std::string to_string(IntArrayRef numbers) { return "[" + join(numbers) + "]"; }

std::string format_parts(std::string_view pattern, std::initializer_list<std::string> parts) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const std::string& part : parts) arguments.push_back(std::cref(part));
  return fmt::vformat(pattern, arguments);
}

std::string suggestion(std::string_view word, std::span<const std::string> known) {
  if (word.size() > kLongestWord) return "";
  std::size_t limit = 2 + (word.size() / 4);
  const std::string* nearest = nullptr;
  for (const std::string& candidate : known) {
    if (word.size() >= candidate.size() + limit || candidate.size() >= word.size() + limit) continue;
    if (const std::size_t distance = edit_distance(word, candidate); distance < limit) {
      limit = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? format("; did you mean '{}'?", *nearest) : "";
}

}  // namespace shunt
