// A place in a JSON document, which refuses to be what it is not and says where it is. Internal.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/tensor/dims.h>
#include <shunt/dispatcher/tensor/scalar.h>

namespace shunt {

// `what` names the text in the error. Comments are allowed.
nlohmann::json parse_json(std::string_view text, std::string_view what);

class JsonReader {
 public:
  explicit JsonReader(const nlohmann::json& value, std::string path = "") : value_(&value), path_(std::move(path)) {}

  bool is_null() const;
  bool is_list() const;
  bool is_string() const;

  std::string string() const;
  bool boolean() const;
  int64_t integer() const;
  // Also true, false, "nan", "inf" and "-inf".
  Scalar number() const;
  Dims integers() const;
  std::vector<Scalar> numbers() const;
  std::vector<JsonReader> items() const;
  JsonReader item(std::size_t index) const;
  std::vector<std::pair<std::string, JsonReader>> members() const;

  // Refuses a member that is not among these.
  void allow_only(const std::vector<std::string>& names) const;
  std::optional<JsonReader> find(const std::string& name) const;
  JsonReader operator[](const std::string& name) const;

  // Runs an action, and adds this place to the message of its error.
  template <class Action>
  decltype(auto) here(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      refuse(error.what(), error.kind());
    }
  }
  [[noreturn]] void refuse(const std::string& problem, ErrorKind kind = ErrorKind::Invalid) const;

 private:
  void expect(bool found, const char* what) const;

  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace shunt
