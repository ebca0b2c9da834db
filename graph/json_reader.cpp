#include <algorithm>
#include <limits>

#include <nlohmann/json.hpp>

#include <shunt/graph/json_reader.h>

namespace shunt {
namespace {

bool is_int64(const nlohmann::json& value) {
  return value.is_number_integer() && !(value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX);
}

std::optional<Scalar> as_number(const nlohmann::json& value) {
  using Limits = std::numeric_limits<double>;
  if (value.is_boolean()) return value.get<bool>();
  if (is_int64(value)) return value.get<int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value == "nan") return Limits::quiet_NaN();
  if (value == "inf") return Limits::infinity();
  if (value == "-inf") return -Limits::infinity();
  return std::nullopt;
}

constexpr int kDeepest = 256;
constexpr std::size_t kLongestPath = 400;

// A document takes some 80 bytes for each bracket that it opens, so the nesting is checked before it is built.
struct DepthCheck final : nlohmann::json::json_sax_t {
  bool start_object(std::size_t /*count*/) override { return ++depth <= kDeepest; }
  bool start_array(std::size_t /*count*/) override { return ++depth <= kDeepest; }
  bool end_object() override { return depth-- > 0; }
  bool end_array() override { return depth-- > 0; }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool key(string_t& /*name*/) override { return true; }
  bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  int depth = 0;
};

}  // namespace

nlohmann::json parse_json(std::string_view text, std::string_view what) {
  DepthCheck check;
  nlohmann::json::sax_parse(text, &check, nlohmann::json::input_format_t::json, true, /*ignore_comments=*/true);
  if (check.depth > kDeepest) fail("{} is nested more than {} deep", what, kDeepest);
  try {
    return nlohmann::json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    fail("{} is not JSON: {}", what, message.substr(message.find(']') + 2, 300));
  }
}

bool JsonReader::is_string() const { return value_->is_string(); }

bool JsonReader::is_null() const { return value_->is_null(); }

bool JsonReader::is_list() const { return value_->is_array(); }

std::string JsonReader::string() const {
  expect(value_->is_string(), "a string");
  return value_->get<std::string>();
}

bool JsonReader::boolean() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

int64_t JsonReader::integer() const {
  expect(is_int64(*value_), "a 64-bit integer");
  return value_->get<int64_t>();
}

Scalar JsonReader::number() const {
  const std::optional<Scalar> found = as_number(*value_);
  expect(found.has_value(), "a number");
  return found.value_or(0);
}

Dims JsonReader::integers() const {
  Dims all;
  for (const JsonReader& item : items()) all.push_back(item.integer());
  return all;
}

std::vector<Scalar> JsonReader::numbers() const {
  expect(is_list(), "a list");
  std::vector<Scalar> all;
  all.reserve(value_->size());
  for (const nlohmann::json& item : *value_) {
    const std::optional<Scalar> found = as_number(item);
    all.push_back(found ? *found : JsonReader(item, format("{}[{}]", path_, all.size())).number());
  }
  return all;
}

std::vector<JsonReader> JsonReader::items() const {
  expect(is_list(), "a list");
  std::vector<JsonReader> all;
  for (const nlohmann::json& item : *value_) all.emplace_back(item, path_ + "[" + to_string(all.size()) + "]");
  return all;
}

JsonReader JsonReader::item(std::size_t index) const {
  expect(is_list() && index < value_->size(), "a longer list");
  return JsonReader((*value_)[index], format("{}[{}]", path_, index));
}

std::vector<std::pair<std::string, JsonReader>> JsonReader::members() const {
  expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string, JsonReader>> all;
  for (const auto& member : value_->items()) all.emplace_back(member.key(), (*this)[member.key()]);
  return all;
}

void JsonReader::allow_only(const std::vector<std::string>& names) const {
  for (const auto& [name, member] : members()) {
    if (std::ranges::find(names, name) != names.end()) continue;
    refuse(format("there is no field '{}' among {}{}", name, join(names), suggestion(name, names)));
  }
}

std::optional<JsonReader> JsonReader::find(const std::string& name) const {
  expect(value_->is_object(), "an object");
  const auto found = value_->find(name);
  if (found == value_->end()) return std::nullopt;
  return JsonReader(*found, (path_.empty() ? name : path_ + "." + name).substr(0, kLongestPath));
}

JsonReader JsonReader::operator[](const std::string& name) const {
  const std::optional<JsonReader> found = find(name);
  if (!found) refuse(format("the field '{}' is missing", name));
  return *found;
}

void JsonReader::refuse(const std::string& problem, ErrorKind kind) const {
  throw Error(kind, path_.empty() ? problem : path_ + ": " + problem);
}

void JsonReader::expect(bool found, const char* what) const {
  if (found) return;
  const std::string got = value_->is_structured() ? format("an {}", value_->type_name()) : value_->dump().substr(0, 60);
  refuse(format("expected {}, but got {}", what, got));
}

}  // namespace shunt
